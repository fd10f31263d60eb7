import { AcpRpcError, AcpTransportError, malformed, RPC_CODES } from './errors.js';
import type { FrameWriter } from './frame-writer.js';
import type { AcpNotification, AcpRequestId, AcpReverseRequest } from './methods.js';

export type RequestHandler = (request: AcpReverseRequest) => unknown;

/** Answers each of the agent's requests exactly once. An ID stays taken until its answer has been written. */
export class IncomingRequests {
  readonly #writer: FrameWriter;
  readonly #limit: number;
  readonly #open = new Map<unknown, AbortController>();

  constructor(writer: FrameWriter, limit: number) {
    this.#writer = writer;
    this.#limit = limit;
  }

  /** A request without a handler is answered with "method not found". */
  receive(id: unknown, { method, params, bytes }: AcpNotification, handler: RequestHandler | undefined): void {
    if (!isRequestId(id)) throw malformed('a request ID must be a string or an integer');
    if (this.#open.has(id)) throw malformed('it reused the ID of an open request');
    if (this.#open.size >= this.#limit) {
      throw new AcpTransportError(
        'acp_too_many_requests',
        `The agent has more than ${this.#limit} requests open (limits.maxOpenRequests).`,
      );
    }
    const controller = new AbortController();
    this.#open.set(id, controller);
    if (handler) void this.#run({ id, method, params, bytes, signal: controller.signal }, handler, controller);
    else this.#respond(id, controller, this.#encodeError(id, RPC_CODES.methodNotFound, 'Method not found'));
  }

  withdraw(id: unknown): void {
    this.#open.get(id)?.abort(new AcpRpcError(RPC_CODES.canceled, 'Request cancelled'));
  }

  abortAll(reason: Error): void {
    const controllers = [...this.#open.values()];
    this.#open.clear();
    for (const controller of controllers) controller.abort(reason);
  }

  async #run(request: AcpReverseRequest, handler: RequestHandler, controller: AbortController): Promise<void> {
    const { id, signal } = request;
    let text: string;
    try {
      text = this.#writer.encode({ jsonrpc: '2.0', id, result: (await handler(request)) ?? null });
    } catch (thrown) {
      const error: unknown = signal.aborted ? signal.reason : thrown;
      // Anything but an RPC error may hold the host's secrets.
      text =
        error instanceof AcpRpcError
          ? this.#encodeError(id, error.code, error.message, error.data)
          : this.#encodeError(id, RPC_CODES.internal, 'Internal error');
    }
    this.#respond(id, controller, text);
  }

  #encodeError(id: AcpRequestId, code: number, message: string, data?: unknown): string {
    try {
      return this.#writer.encode({ jsonrpc: '2.0', id, error: { code, message, data } });
    } catch {
      return JSON.stringify({ jsonrpc: '2.0', id, error: { code, message: 'Error' } });
    }
  }

  #respond(id: AcpRequestId, controller: AbortController, text: string): void {
    if (this.#open.get(id) !== controller) return;
    const free = (): void => {
      if (this.#open.get(id) === controller) this.#open.delete(id);
    };
    this.#writer.write(text, free);
    if (this.#writer.flushed) free();
  }
}

function isRequestId(id: unknown): id is AcpRequestId {
  return typeof id === 'string' || Number.isSafeInteger(id);
}
