import type { AgentRequest, AgentRequestResolution } from '../../protocol/requests.js';
import type { AgentProviderTurnExecution } from '../../runtime/session-contracts.js';
import { untilAborted } from '../../support/deadline.js';
import type { DelegatedRunContext } from '../contracts.js';

/** Carries a turn's requests to the host, beside the loop that reads its events. A turn has one open at a time. */
export class RequestRelay {
  readonly #turn: AgentProviderTurnExecution;
  readonly #context: DelegatedRunContext;
  #open: AbortController | undefined;

  constructor(turn: AgentProviderTurnExecution, context: DelegatedRunContext) {
    this.#turn = turn;
    this.#context = context;
  }

  open(request: AgentRequest): void {
    this.withdraw();
    this.#open = new AbortController();
    this.#relay(request, this.#open.signal).catch(this.#context.onError);
  }

  withdraw(): void {
    this.#open?.abort();
    this.#open = undefined;
  }

  async #relay(request: AgentRequest, signal: AbortSignal): Promise<void> {
    try {
      const resolution = await untilAborted(this.#context.onRequest(request, signal), signal);
      if (resolution?.requestId !== request.requestId) throw new TypeError('onRequest must answer its own request.');
      const receipt = await this.#turn.resolveRequest({ resolution });
      if (receipt.status !== 'rejected' || receipt.requestState !== 'pending') return;
      this.#context.onError(new Error(receipt.error.message));
    } catch (error) {
      if (signal.aborted) return;
      this.#context.onError(error);
    }
    await this.#turn.resolveRequest({ resolution: denialOf(request) });
  }
}

/** Prefers the agent's own way to say no, which lets it go on without the action. */
export function denialOf(request: AgentRequest): AgentRequestResolution {
  const { requestKind, requestId } = request;
  const options = requestKind === 'approval' ? request.options : [];
  const denial = options.find(({ decision, persistence }) => decision === 'denied' && persistence === 'once');
  return denial
    ? { requestKind: 'approval', requestId, disposition: 'selected', optionId: denial.optionId }
    : { requestKind, requestId, disposition: 'canceled' };
}
