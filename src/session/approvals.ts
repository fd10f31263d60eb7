import type { AgentEvent } from '../protocol/events.js';
import type { AgentApprovalOption, AgentApprovalRequest, AgentRequestResolution } from '../protocol/requests.js';
import type { AgentProviderTurnExecution } from '../runtime/session-contracts.js';
import { ignore } from '../support/cleanup.js';
import { messageOf } from '../support/errors.js';
import { chooseOption, type PolicyScope, rejectOption } from './permissions.js';

/** Puts a turn's approvals to the policy, beside the flow of events. The provider offers one at a time. */
export class Approvals {
  readonly #scope: PolicyScope;
  readonly #onDenied: (request: AgentApprovalRequest) => void;
  #open: { readonly requestId: string; readonly controller: AbortController } | undefined;

  constructor(scope: PolicyScope, onDenied: (request: AgentApprovalRequest) => void) {
    this.#scope = scope;
    this.#onDenied = onDenied;
  }

  observe({ type, payload }: AgentEvent, execution: AgentProviderTurnExecution): void {
    if (type === 'request.unavailable' && payload.requestId === this.#open?.requestId) this.abandon();
    if (type !== 'request.opened' || payload.request.requestKind !== 'approval') return;
    const controller = new AbortController();
    this.#open = { requestId: payload.request.requestId, controller };
    // An answer fails only when the turn does, which reports it.
    this.#answer(payload.request, execution, controller.signal).catch(ignore);
  }

  abandon(): void {
    this.#open?.controller.abort();
    this.#open = undefined;
  }

  async #answer(
    request: AgentApprovalRequest,
    execution: AgentProviderTurnExecution,
    signal: AbortSignal,
  ): Promise<void> {
    const option = await decideSafely(request, this.#scope, signal);
    if (signal.aborted) return;
    this.#open = undefined;
    const { status } = await execution.resolveRequest({ resolution: resolutionOf(request, option) });
    if (status === 'delivered' && option?.decision !== 'approved') this.#onDenied(request);
  }
}

export async function decideSafely(
  request: AgentApprovalRequest,
  scope: PolicyScope,
  signal: AbortSignal,
): Promise<AgentApprovalOption | undefined> {
  try {
    return await chooseOption(request, scope, signal);
  } catch (error) {
    if (!signal.aborted)
      scope.warn(
        'policy_failed',
        `An approval was denied because the permissions function failed: ${messageOf(error)}`,
      );
    return rejectOption(request);
  }
}

export function resolutionOf(
  { requestKind, requestId }: AgentApprovalRequest,
  option: AgentApprovalOption | undefined,
): AgentRequestResolution {
  return option
    ? { requestKind, requestId, disposition: 'selected', optionId: option.optionId }
    : { requestKind, requestId, disposition: 'canceled' };
}
