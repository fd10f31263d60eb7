import type { Readable, Writable } from 'node:stream';
import { type Deferred, deferred } from '../support/deferred.js';
import { codeOf, messageOf } from '../support/errors.js';
import { isRecord } from '../support/options.js';
import { quote } from '../support/text.js';
import { definitionsJson, fieldChecks, notifications, requests, results } from './agent-validators.js';
import { BatchingWriter } from './batching-writer.js';
import { AcpRpcError, AcpTransportError, RPC_CODES } from './errors.js';
import { type Frame, parseJson } from './frame.js';
import { FrameReader } from './frame-reader.js';
import { IncomingRequests, isRequestId, type RequestHandler } from './incoming-requests.js';
import type { AcpAgentMethods, AcpClientMethods, AcpReverseRequest } from './methods.js';
import { type ClientSettings, resolveClientOptions } from './options.js';
import { OutgoingRequests } from './outgoing-requests.js';
import { findSchemaProblem, type SchemaCheck, type Side } from './schema-check.js';
import { definitionName, type SchemaNode } from './schema-nodes.js';

export { RPC_CODES };

const PARSE_ERROR = -32700;
const INVALID_REQUEST = -32600;
/** Whoever sends waits long before this. It stops a client that goes on asking and never reads. */
const MAX_OUTBOUND_BYTES = 128 * 2 ** 20;

let definitions: Readonly<Record<string, SchemaNode>> | undefined;
const AGENT: Side = {
  fieldChecks,
  definitionOf(reference) {
    definitions ??= JSON.parse(definitionsJson) as Record<string, SchemaNode>;
    return definitions[definitionName(reference)] ?? {};
  },
};
const check: SchemaCheck = (schema, value) => findSchemaProblem(schema, value, AGENT);

export type AgentHandlers = {
  readonly [Method in keyof AcpAgentMethods]?: (
    request: AcpReverseRequest<AcpAgentMethods[Method][0]>,
  ) => Promise<AcpAgentMethods[Method][1]>;
};

export interface AgentSideOptions {
  readonly input: Readable;
  readonly output: Writable;
  readonly handlers: AgentHandlers;
  readonly onCancel: (sessionId: string) => void;
}

/** The agent's end of an ACP connection. A bad message gets an error, and only one that passes a limit ends it. */
export class AgentSide {
  readonly #options: AgentSideOptions;
  readonly #settings: ClientSettings;
  readonly #handlers: ReadonlyMap<string, RequestHandler>;
  readonly #writer: BatchingWriter;
  readonly #reader: FrameReader;
  readonly #incoming: IncomingRequests;
  readonly #outgoing: OutgoingRequests;
  readonly #closed = deferred<Error | undefined>();
  #ending: Error | undefined;
  #drained: Deferred<void> | undefined;
  /** Resolves when the connection has ended, with the fault if there was one. */
  readonly closed = this.#closed.promise;

  constructor(options: AgentSideOptions) {
    const { input, output, handlers } = options;
    const limits = { maxOutboundBytes: MAX_OUTBOUND_BYTES };
    const settings = resolveClientOptions({ stdin: output, stdout: input, limits });
    this.#options = options;
    this.#settings = settings;
    this.#handlers = new Map(Object.entries(handlers) as [string, RequestHandler][]);
    this.#writer = new BatchingWriter(settings, (error) => this.close(aboutClient(error)));
    this.#incoming = new IncomingRequests(settings, this.#writer);
    this.#outgoing = new OutgoingRequests(settings, this.#writer, check);
    this.#reader = new FrameReader(settings, {
      onLine: (line, bytes, wellFormed) => this.#receive(line, bytes, wellFormed),
      onFailure: (error) => this.#fail(error),
    });
    output.on('drain', () => this.#wakeSenders()).on('error', () => this.close());
  }

  /** How much the client has yet to read. */
  get waitingBytes(): number {
    return this.#options.output.writableLength;
  }

  /** While the client is behind, a promise that it has caught up or gone. */
  room(): Promise<void> | undefined {
    if (this.#ending || !this.#options.output.writableNeedDrain) return undefined;
    this.#drained ??= deferred();
    return this.#drained.promise;
  }

  /** Throws, with nothing sent, if the message is too large. */
  notify(method: string, params: object): void {
    if (!this.#ending) this.#writer.queue(this.#writer.encode({ jsonrpc: '2.0', method, params }));
  }

  async request<Method extends keyof AcpClientMethods>(
    method: Method,
    params: AcpClientMethods[Method][0],
    signal: AbortSignal,
  ): Promise<AcpClientMethods[Method][1]> {
    if (this.#ending) throw this.#ending;
    const result = (await this.#outgoing.send(method, params, { signal })) ?? {};
    const schema = results.get(method);
    const problem = schema && check(schema, result);
    if (problem) throw new Error(`The client's answer to ${method} is invalid: ${problem}.`);
    return result as AcpClientMethods[Method][1];
  }

  close(fault?: Error): void {
    if (this.#ending) return;
    this.#ending = fault ?? new AcpTransportError('acp_peer_closed', 'The client closed its connection.');
    this.#writer.flush();
    this.#reader.detach();
    this.#outgoing.failAll(this.#ending);
    this.#incoming.abortAll(this.#ending);
    this.#wakeSenders();
    this.#closed.resolve(fault);
  }

  #wakeSenders(): void {
    this.#drained?.resolve();
    this.#drained = undefined;
  }

  #fail(cause: unknown): void {
    const fault = codeOf(cause) === 'acp_peer_closed' ? undefined : aboutClient(cause);
    if (fault) this.#refuse(null, INVALID_REQUEST, fault.message);
    this.close(fault);
  }

  #receive(line: string, bytes: number, wellFormed: boolean): void {
    // Trimming also takes off a byte order mark.
    const text = line.trim();
    if (text === '') return;
    try {
      const frame = wellFormed ? parseJson(text, this.#settings) : undefined;
      if (frame === undefined) this.#refuse(null, PARSE_ERROR, 'The message is not JSON in UTF-8.');
      else if (!isRecord(frame)) this.#refuse(null, INVALID_REQUEST, 'A message must be one JSON object.');
      else if (frame.method === undefined && ('result' in frame || 'error' in frame)) this.#receiveAnswer(frame);
      else if (frame.jsonrpc !== '2.0' || typeof frame.method !== 'string')
        this.#refuse(frame.id, INVALID_REQUEST, 'A call needs "jsonrpc": "2.0" and a method.');
      else if (frame.id === undefined) this.#receiveNotification(frame.method, frame.params);
      else this.#receiveRequest(frame.id, frame.method, frame.params ?? {}, bytes);
    } catch (error) {
      if (!(error instanceof AcpTransportError) || error.code === 'acp_too_many_requests') throw error;
      // Its ID may be that of a request which is still to be answered.
      this.#refuse(null, INVALID_REQUEST, aboutClient(error).message);
    }
  }

  #receiveRequest(id: unknown, method: string, params: unknown, bytes: number): void {
    const handler = this.#handlers.get(method);
    const schema = requests.get(method);
    const problem = handler && schema && check(schema, params);
    const refuse = (): never => {
      throw new AcpRpcError(RPC_CODES.invalidParams, `In ${method}, ${problem}.`);
    };
    this.#incoming.receive(id, { method, params, bytes }, problem ? refuse : handler);
  }

  /** JSON-RPC has no answer to a notification, not even to a bad one. */
  #receiveNotification(method: string, params: unknown): void {
    const schema = notifications.get(method);
    if (!schema || check(schema, params) || !isRecord(params)) return;
    if (method === '$/cancel_request') this.#incoming.withdraw(params.requestId);
    else if (method === 'session/cancel') this.#options.onCancel(String(params.sessionId));
  }

  /** A broken answer fails its request, which would otherwise wait for ever. */
  #receiveAnswer(frame: Frame): void {
    try {
      this.#outgoing.receive(frame);
    } catch {
      const error = { code: INVALID_REQUEST, message: `The answer ${quote(JSON.stringify(frame))} is broken.` };
      if (this.#outgoing.methodOf(frame.id)) this.#outgoing.receive({ id: frame.id, error });
    }
  }

  #refuse(id: unknown, code: number, message: string): void {
    this.#writer.write(JSON.stringify({ jsonrpc: '2.0', id: isRequestId(id) ? id : null, error: { code, message } }));
  }
}

/** The shared parts word their errors for a client, whose peer is an agent and which can change the limits. */
function aboutClient(cause: unknown): Error {
  const message = messageOf(cause)
    .replace(/^The agent/, 'The client')
    .replace(/ \(limits\.\w+\)/, '');
  return cause instanceof AcpTransportError
    ? new AcpTransportError(cause.code, message)
    : new Error(message, { cause });
}
