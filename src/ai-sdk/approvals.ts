import type { AgentApprovalRequest, PermissionContext, PermissionDecision } from '../session/index.js';
import type { Asking, LiveMessage } from './live-message.js';
import type { Decision } from './message.js';

const MAX_REQUEST_CHARACTERS = 2 ** 20;

interface Waiting {
  readonly asking: Asking;
  readonly request: AgentApprovalRequest;
  /** With no decision, the request is withdrawn. */
  readonly settle: (choice: PermissionDecision, decision?: Decision) => void;
}

/** A turn's approvals. The browser sees one at a time, though delegates may ask at once. */
export class Approvals {
  readonly #message: LiveMessage;
  readonly #timeoutMs: number;
  readonly #onAsk: () => void;
  #waiting: Waiting[] = [];
  #isClosed = false;

  constructor(message: LiveMessage, timeoutMs: number, onAsk: () => void) {
    this.#message = message;
    this.#timeoutMs = timeoutMs;
    this.#onAsk = onAsk;
  }

  async ask(request: AgentApprovalRequest, { signal, delegate }: PermissionContext): Promise<PermissionDecision> {
    if (signal.aborted || this.#isClosed) return 'deny';
    if (JSON.stringify(request.subject).length > MAX_REQUEST_CHARACTERS) {
      this.#message.warn('approval_too_large', 'An approval was denied, because it is too large to show in full.');
      return 'deny';
    }
    const asking = toAsking(request, delegate);
    return new Promise((resolve) => {
      const settle: Waiting['settle'] = (choice, decision) => {
        clearTimeout(timer);
        signal.removeEventListener('abort', withdraw);
        this.#waiting = this.#waiting.filter((each) => each.asking !== asking);
        if (decision) this.#message.decide(asking, decision);
        this.#message.ask(this.#waiting[0]?.asking);
        resolve(choice);
      };
      const withdraw = (): void => settle('deny');
      const expiry = { id: asking.id, approved: false, reason: 'Nobody answered in time.' };
      const timer = setTimeout(() => settle('deny', expiry), this.#timeoutMs);
      signal.addEventListener('abort', withdraw);
      this.#waiting.push({ asking, request, settle });
      this.#message.ask(this.#waiting[0]?.asking);
      this.#onAsk();
    });
  }

  /** Only the first answer that names the open approval counts. */
  answer({ id, approved, reason }: Decision): void {
    const [open] = this.#waiting;
    if (open?.asking.id !== id) return;
    const allowing = open.request.options.filter(({ decision }) => decision === 'approved');
    const option = allowing.length === 1 ? allowing[0] : allowing.find(({ optionId }) => optionId === reason);
    if (!approved) open.settle('deny', { id, approved, reason });
    else if (option) open.settle(option, { id, approved, reason });
    else open.settle('deny', { id, approved: false, reason: 'The answer chose none of the ways to approve.' });
  }

  /** The turn is stopping, so nobody is asked any more. */
  close(): void {
    this.#isClosed = true;
    for (const { settle } of this.#waiting) settle('deny');
  }
}

/** The ID is our own, since the agent's may come again in a later session. */
function toAsking({ subject, options }: AgentApprovalRequest, delegate: string | undefined): Asking {
  const { description, earlier, incomplete } = subject;
  const allowing = options.flatMap(({ decision, optionId, label }) =>
    decision === 'approved' ? [{ optionId, label }] : [],
  );
  const id = crypto.randomUUID();
  return {
    id,
    subject: delegate ? { ...subject, itemId: id } : subject,
    question: { options: allowing, description, earlier, incomplete, delegate },
  };
}
