import { onAbort, startTimer } from '../support/deadline.js';
import { isRecord } from '../support/options.js';
import { AcpRpcError, AcpTransportError, malformed } from './errors.js';
import type { Frame } from './frame.js';
import type { FrameWriter } from './frame-writer.js';
import type { ClientSettings } from './options.js';
import type { SchemaCheck } from './schema-check.js';
import { results } from './validators.js';

export type AcpResponse<Result> = { readonly result: Result } | { readonly error: AcpRpcError };

/** The deadline and hooks of one request to the agent. */
export interface AcpRequestOptions<Result = unknown> {
  /** Giving up, by signal or by timeout, sends `$/cancel_request`. The agent may have acted already. */
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
  /** Called just before the request is written. If it throws, nothing is. */
  readonly onRequestDispatch?: (id: number) => void;
  /** Called synchronously, before the next frame is handled. The request's promise settles too late for that. */
  readonly onResponseReceived?: (response: AcpResponse<Result>) => void;
}

interface Waiting {
  readonly method: string;
  readonly sessionId: unknown;
  respond(response: AcpResponse<unknown>): void;
  fail(error: unknown): void;
}

/** Matches the agent's responses to the client's requests. */
export class OutgoingRequests {
  readonly #settings: ClientSettings;
  readonly #writer: FrameWriter;
  readonly #check: SchemaCheck;
  readonly #waiting = new Map<unknown, Waiting>();
  /** Requests that we gave up on, whose response may still come. */
  readonly #abandoned = new Set<unknown>();
  #nextId = 0;

  constructor(settings: ClientSettings, writer: FrameWriter, check: SchemaCheck) {
    this.#settings = settings;
    this.#writer = writer;
    this.#check = check;
  }

  /** The session that the open requests are about, if there is exactly one. */
  get sessionId(): unknown {
    const ids = new Set([...this.#waiting.values()].flatMap(({ sessionId }) => sessionId ?? []));
    return ids.size === 1 ? [...ids][0] : undefined;
  }

  /** Returns nothing unless the request is open. */
  methodOf(id: unknown): string | undefined {
    return this.#waiting.get(id)?.method;
  }

  hasSent(id: unknown): boolean {
    return Number.isInteger(id) && Number(id) >= 0 && Number(id) < this.#nextId;
  }

  send(method: string, params: unknown, options: AcpRequestOptions): Promise<unknown> {
    const { signal, timeoutMs } = options;
    const { maxOpenRequests } = this.#settings.limits;
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.#waiting.size >= maxOpenRequests) {
        throw new AcpTransportError(
          'acp_too_many_requests',
          `${maxOpenRequests} requests are unanswered (limits.maxOpenRequests).`,
        );
      }
      const id = this.#nextId++;
      const text = this.#writer.encode({ jsonrpc: '2.0', id, method, params });
      options.onRequestDispatch?.(id);

      const stops: (() => void)[] = [];
      const settle = (): void => {
        this.#waiting.delete(id);
        for (const stop of stops) stop();
      };
      const fail = (error: unknown): void => {
        settle();
        reject(error);
      };
      const respond = (response: AcpResponse<unknown>): void => {
        options.onResponseReceived?.(response);
        settle();
        if ('error' in response) reject(response.error);
        else resolve(response.result);
      };
      const giveUp = (reason: unknown): void => {
        fail(reason);
        this.#abandon(id);
      };
      this.#waiting.set(id, { method, sessionId: isRecord(params) ? params.sessionId : undefined, respond, fail });
      this.#writer.write(text);
      if (!this.#waiting.has(id)) return;
      if (timeoutMs !== undefined) {
        const message = `The agent did not answer ${method} within ${timeoutMs} ms.`;
        stops.push(startTimer(timeoutMs, () => giveUp(new AcpTransportError('acp_request_timeout', message))));
      }
      stops.push(onAbort(signal, giveUp));
    });
  }

  receive(frame: Frame): void {
    if ('result' in frame === 'error' in frame) throw malformed('a response must have either a result or an error');
    const waiting = this.#waiting.get(frame.id);
    if (waiting)
      waiting.respond(
        'error' in frame
          ? this.#readError(waiting.method, frame.error)
          : readResult(waiting.method, frame.result, this.#check),
      );
    else if (!this.#abandoned.delete(frame.id)) throw malformed('it answered a request that is not open');
  }

  failAll(error: Error): void {
    for (const waiting of this.#waiting.values()) waiting.fail(error);
  }

  #abandon(id: number): void {
    if (this.#abandoned.size >= this.#settings.limits.maxOpenRequests)
      this.#abandoned.delete(this.#abandoned.values().next().value);
    this.#abandoned.add(id);
    this.#writer.write(this.#writer.encode({ jsonrpc: '2.0', method: '$/cancel_request', params: { requestId: id } }));
  }

  #readError(method: string, error: unknown): AcpResponse<never> {
    if (!isRecord(error) || !Number.isInteger(error.code) || typeof error.message !== 'string') {
      throw malformed(`its error for ${method} needs an integer code and a message`);
    }
    const code = error.code as number;
    const text = error.data === undefined ? error.message : `${error.message} ${JSON.stringify(error.data)}`;
    this.#settings.onDiagnostic?.({ kind: 'remote_error', method, code, text });
    return { error: new AcpRpcError(code, error.message, error.data) };
  }
}

function readResult(method: string, received: unknown, check: SchemaCheck): AcpResponse<unknown> {
  const schema = results.get(method);
  if (!schema) return { result: received };
  // Earlier releases of the protocol wrote an empty result as null.
  const result = received ?? {};
  const problem = check(schema, result);
  if (problem) throw malformed(`in its result for ${method}, ${problem}`);
  return { result };
}
