import type { AgentEvent, AgentEventPayload } from '../protocol/events.js';
import type { AgentApprovalOption, AgentRequest, AgentRequestResolution } from '../protocol/requests.js';
import type { AgentProviderTurnExecution } from '../runtime/session-contracts.js';
import { ignore } from '../support/cleanup.js';

type Answer = AgentEventPayload<'request.resolved'>;

export interface RequestHandler {
  /** `wanted.signal` aborts when the agent no longer waits. A signal is costly to make, so read it only if needed. */
  answer(request: AgentRequest, wanted: { readonly signal: AbortSignal }): Promise<AgentRequestResolution>;
  /** Gets what `answer` threw, or why its answer was refused. The request is then denied. */
  onError(error: unknown): void;
}

interface OpenRequest {
  readonly request: AgentRequest;
  readonly wanted: AbortController;
  /** The answer that has been handed to the provider, and is not yet known to have arrived. */
  sent?: AgentRequestResolution;
}

/** Gets a turn's requests answered, while its events go on. A provider has one request open at a time. */
export class RequestRelay {
  readonly #handler: RequestHandler;
  #execution: AgentProviderTurnExecution | undefined;
  #open: OpenRequest | undefined;
  #unreported: Answer | undefined;
  #stopped = false;

  constructor(handler: RequestHandler) {
    this.#handler = handler;
  }

  attach(execution: AgentProviderTurnExecution): void {
    this.#execution = execution;
  }

  open(request: AgentRequest): void {
    this.withdraw();
    if (this.#stopped) {
      this.#cancel(request);
      return;
    }
    this.#open = { request, wanted: new AbortController() };
    this.#relay(this.#open).catch(this.#handler.onError);
  }

  /** Events can show that an answer was delivered before its receipt arrives. It is noted then, to keep their order. */
  observe({ type, payload }: AgentEvent): void {
    const open = this.#open;
    if (!open) return;
    if (type === 'request.unavailable' && payload.requestId === open.request.requestId) this.withdraw();
    else if (type === 'request.opened' || (type === 'turn.state_changed' && payload.state === 'running')) {
      this.#noteDelivery(open);
    }
  }

  /** How the last approval was answered, once. */
  takeAnswer(): Answer | undefined {
    const answer = this.#unreported;
    this.#unreported = undefined;
    return answer;
  }

  /** The turn is being canceled, so nobody is asked any more. An answer that is on its way still counts. */
  stop(): void {
    this.#stopped = true;
    if (!this.#open || this.#open.sent) return;
    this.#cancel(this.#open.request);
    this.withdraw();
  }

  withdraw(): void {
    this.#open?.wanted.abort();
    this.#open = undefined;
  }

  async #relay(open: OpenRequest): Promise<void> {
    const { request, wanted } = open;
    try {
      const resolution = await this.#handler.answer(request, wanted);
      if (this.#open !== open) return;
      if (resolution?.requestId !== request.requestId) throw new TypeError('onRequest must answer its own request.');
      await this.#deliver(open, resolution);
    } catch (error) {
      if (this.#open !== open) return;
      this.#handler.onError(error);
      await this.#deliver(open, denialOf(request));
    }
  }

  /** Throws if the provider refuses the answer and still waits for one. */
  async #deliver(open: OpenRequest, resolution: AgentRequestResolution): Promise<void> {
    open.sent = resolution;
    try {
      const receipt = await this.#execution?.resolveRequest({ resolution });
      if (receipt?.status === 'delivered') this.#noteDelivery(open);
      if (receipt?.status === 'rejected' && receipt.requestState === 'pending') throw new Error(receipt.error.message);
    } finally {
      open.sent = undefined;
    }
  }

  #noteDelivery(open: OpenRequest): void {
    const { request, sent } = open;
    if (this.#open !== open || !sent) return;
    this.#open = undefined;
    if (request.requestKind !== 'approval') return;
    const { requestId, options } = request;
    const chosen = options.find(({ optionId }) => sent.disposition === 'selected' && optionId === sent.optionId);
    this.#unreported = chosen
      ? { requestId, decision: chosen.decision, optionId: chosen.optionId }
      : { requestId, decision: 'denied' };
  }

  /** Answers the request as canceled. Our provider has done so by now, but another may wait for it. */
  #cancel(request: AgentRequest): void {
    this.#execution?.resolveRequest({ resolution: resolutionOf(request, undefined) }).catch(ignore);
  }
}

/** Prefers the agent's own way to say no, which lets it go on without the action. */
export function denialOf(request: AgentRequest): AgentRequestResolution {
  return resolutionOf(request, denialOption(request));
}

export function denialOption(request: AgentRequest): AgentApprovalOption | undefined {
  if (request.requestKind !== 'approval') return undefined;
  return request.options.find(({ decision, persistence }) => decision === 'denied' && persistence === 'once');
}

/** With no option, the request is canceled. */
export function resolutionOf(
  { requestKind, requestId }: AgentRequest,
  option: AgentApprovalOption | undefined,
): AgentRequestResolution {
  return option
    ? { requestKind: 'approval', requestId, disposition: 'selected', optionId: option.optionId }
    : { requestKind, requestId, disposition: 'canceled' };
}
