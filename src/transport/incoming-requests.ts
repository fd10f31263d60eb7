import { inspect } from 'node:util';
import { AcpRpcError, AcpTransportError, malformed, RPC_CODES } from './errors.js';
import type { FrameWriter } from './frame-writer.js';
import type { AcpNotification, AcpRequestId, AcpReverseRequest } from './methods.js';
import { OpenRequest } from './open-request.js';
import type { ClientSettings } from './options.js';

export type RequestHandler = (request: AcpReverseRequest) => unknown;

/** Answers each of the agent's requests exactly once. An ID stays taken until its answer has been written. */
export class IncomingRequests {
  readonly #settings: ClientSettings;
  readonly #writer: FrameWriter;
  readonly #open = new Map<unknown, OpenRequest>();

  constructor(settings: ClientSettings, writer: FrameWriter) {
    this.#settings = settings;
    this.#writer = writer;
  }

  /** A request without a handler is answered with "method not found". */
  receive(id: unknown, call: AcpNotification, handler: RequestHandler | undefined): void {
    const limit = this.#settings.limits.maxOpenRequests;
    if (!isRequestId(id)) throw malformed('a request ID must be a string or an integer');
    if (this.#open.has(id)) throw malformed('it reused the ID of an open request');
    if (this.#open.size >= limit) {
      throw new AcpTransportError(
        'acp_too_many_requests',
        `The agent has more than ${limit} requests open (limits.maxOpenRequests).`,
      );
    }
    const request = new OpenRequest(id, call);
    this.#open.set(id, request);
    if (handler) void this.#run(request, handler);
    else this.#respond(request, this.#encodeError(id, RPC_CODES.methodNotFound, 'Method not found'));
  }

  withdraw(id: unknown): void {
    this.#open.get(id)?.abort(new AcpRpcError(RPC_CODES.canceled, 'Request cancelled'));
  }

  abortAll(reason: Error): void {
    const requests = [...this.#open.values()];
    this.#open.clear();
    for (const request of requests) request.abort(reason);
  }

  async #run(request: OpenRequest, handler: RequestHandler): Promise<void> {
    let text: string;
    try {
      text = this.#writer.encode({ jsonrpc: '2.0', id: request.id, result: (await handler(request)) ?? null });
    } catch (thrown) {
      text = this.#encodeFailure(request, thrown);
    }
    this.#respond(request, text);
  }

  #encodeFailure({ id, method, signal }: OpenRequest, thrown: unknown): string {
    const error: unknown = signal.aborted ? signal.reason : thrown;
    if (error instanceof AcpRpcError) return this.#encodeError(id, error.code, error.message, error.data);
    // Anything but an RPC error may hold the host's secrets, so only the host's own log gets it.
    if (!signal.aborted) this.#settings.onDiagnostic?.({ kind: 'handler_failed', method, text: inspect(error) });
    return this.#encodeError(id, RPC_CODES.internal, 'Internal error');
  }

  #encodeError(id: AcpRequestId, code: number, message: string, data?: unknown): string {
    try {
      return this.#writer.encode({ jsonrpc: '2.0', id, error: { code, message, data } });
    } catch {
      return JSON.stringify({ jsonrpc: '2.0', id, error: { code, message: 'Error' } });
    }
  }

  #respond(request: OpenRequest, text: string): void {
    if (this.#open.get(request.id) !== request) return;
    const free = (): void => {
      if (this.#open.get(request.id) === request) this.#open.delete(request.id);
    };
    this.#writer.write(text, free);
    if (this.#writer.flushed) free();
  }
}

export function isRequestId(id: unknown): id is AcpRequestId {
  return typeof id === 'string' || Number.isSafeInteger(id);
}
