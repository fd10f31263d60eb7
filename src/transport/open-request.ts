import type { AcpNotification, AcpRequestId, AcpReverseRequest } from './methods.js';

/** A request of the agent's that has no answer yet. An `AbortSignal` is costly, so it is made only if it is read. */
export class OpenRequest implements AcpReverseRequest {
  static readonly #signalProperty: PropertyDescriptor = {
    enumerable: true,
    get(this: OpenRequest): AbortSignal {
      return this.#controller.signal;
    },
  };

  readonly id: AcpRequestId;
  readonly method: string;
  readonly params: unknown;
  readonly bytes: number;
  declare readonly signal: AbortSignal;
  readonly #controller = new AbortController();
  #onAbort: ((reason: Error) => void) | undefined;

  constructor(id: AcpRequestId, { method, params, bytes }: AcpNotification) {
    this.id = id;
    this.method = method;
    this.params = params;
    this.bytes = bytes;
    // An own property, because a getter on the class would be lost when a handler copies the request with `...`.
    Object.defineProperty(this, 'signal', OpenRequest.#signalProperty);
  }

  /** Listens for an abort without creating the signal. Every request that a handler gets is an `OpenRequest`. */
  static onAbort(request: AcpReverseRequest, listener: (reason: Error) => void): void {
    (request as OpenRequest).#onAbort = listener;
  }

  abort(reason: Error): void {
    if (this.signal.aborted) return;
    this.#controller.abort(reason);
    this.#onAbort?.(reason);
  }
}
