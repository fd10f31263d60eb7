import type { Session, Turn } from '../session/index.js';
import { deferred } from '../support/deferred.js';
import { codeOf } from '../support/errors.js';
import { Approvals } from './approvals.js';
import { BUDGET_PASSED, endingOfResult } from './endings.js';
import type { LiveMessage } from './live-message.js';
import type { Ending } from './message.js';
import { type Prompt, Refusal } from './requests.js';

/** One turn of a chat, from the accepted message to its stored answer. The session may still be opening. */
export class ChatTurn {
  readonly message: LiveMessage;
  readonly approvals: Approvals;
  readonly #stopper = new AbortController();
  readonly #ended = deferred<void>();
  readonly #sent = deferred<Turn | undefined>();

  constructor(message: LiveMessage, approvalTimeoutMs: number, onAsk: () => void) {
    this.message = message;
    this.approvals = new Approvals(message, approvalTimeoutMs, onAsk);
  }

  get signal(): AbortSignal {
    return this.#stopper.signal;
  }

  async run(session: Session, { text, attachments }: Prompt): Promise<Ending> {
    const turn = session.prompt(text, { attachments, signal: this.signal });
    this.#sent.resolve(turn);
    try {
      const result = await turn.result;
      if (result.budgetExceeded) this.message.warn('chat_budget_passed', BUDGET_PASSED);
      return endingOfResult(result);
    } finally {
      this.approvals.close();
    }
  }

  end(ending: Ending): void {
    this.message.end(ending);
    this.#sent.resolve(undefined);
    this.#ended.resolve();
  }

  /** Resolves when the turn has ended, in whatever way. */
  cancel(): Promise<void> {
    this.#stopper.abort();
    this.approvals.close();
    return this.#ended.promise;
  }

  async steer(text: string): Promise<boolean> {
    try {
      return (await (await this.#sent.promise)?.steer(text)) ?? false;
    } catch (error) {
      if (codeOf(error) !== 'acp_steer_uncertain') throw error;
      throw new Refusal(502, 'The agent did not say whether it took the message. Check before you send it again.');
    }
  }
}
