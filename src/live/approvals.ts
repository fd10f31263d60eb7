import type { AgentApprovalRequest, PermissionContext, PermissionDecision } from '../session/index.js';
import { onAbort, startTimer } from '../support/deadline.js';
import type { Answer, Approval, Settlement } from './entries.js';
import type { Log } from './log.js';

const WITHDRAWN: Settlement = { by: 'withdrawal', approved: false };
const EXPIRED: Settlement = { by: 'expiry', approved: false, reason: 'Nobody answered in time.' };

interface Waiting {
  readonly approval: Approval;
  readonly decide: (decision: PermissionDecision) => void;
}

/** The approvals that wait for a client. Delegates may ask at once, so there can be several. */
export class Approvals {
  readonly #log: Log;
  readonly #timeoutMs: number;
  readonly #waiting = new Map<string, Waiting>();

  constructor(log: Log, timeoutMs: number) {
    this.#log = log;
    this.#timeoutMs = timeoutMs;
  }

  get open(): Approval[] {
    return [...this.#waiting.values()].map(({ approval }) => approval);
  }

  async ask(request: AgentApprovalRequest, { signal, delegate }: PermissionContext): Promise<PermissionDecision> {
    if (signal.aborted) return 'deny';
    const approval = { id: crypto.randomUUID(), request, delegate };
    const stopTimer = startTimer(this.#timeoutMs, () => this.#settle(approval.id, EXPIRED));
    const unsubscribe = onAbort(signal, () => this.#settle(approval.id, WITHDRAWN));
    try {
      return await new Promise((decide) => {
        this.#waiting.set(approval.id, { approval, decide });
        this.#log.append({ type: 'approval.asked', approval });
      });
    } finally {
      stopTimer();
      unsubscribe();
    }
  }

  answer(id: string, { approved, optionId, reason, client }: Answer): boolean {
    const options = this.#waiting.get(id)?.approval.request.options;
    if (!options) return false;
    const fitting = options.filter(
      (option) => (option.decision === 'approved') === approved && option.optionId === (optionId ?? option.optionId),
    );
    const chosen = fitting.length === 1 && (approved || optionId !== undefined) ? fitting[0] : undefined;
    const given = approved && !chosen ? 'The answer chose none of the ways to approve.' : reason;
    const settlement = { approved: chosen?.decision === 'approved', optionId: chosen?.optionId, reason: given, client };
    this.#settle(id, { by: 'client', ...settlement }, chosen);
    return true;
  }

  withdrawAll(): void {
    for (const id of this.#waiting.keys()) this.#settle(id, WITHDRAWN);
  }

  #settle(approvalId: string, settlement: Settlement, decision: PermissionDecision = 'deny'): void {
    const waiting = this.#waiting.get(approvalId);
    if (!waiting) return;
    this.#waiting.delete(approvalId);
    waiting.decide(decision);
    this.#log.append({ type: 'approval.settled', approvalId, settlement });
  }
}
