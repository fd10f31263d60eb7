import type { LiveSession } from '../live/index.js';
import { deferred } from '../support/deferred.js';
import { codeOf } from '../support/errors.js';
import type { LiveMessage } from './live-message.js';
import type { Decision, Ending } from './message.js';
import { Refusal } from './requests.js';
import { isUnfinished } from './tool-parts.js';

const TYPED_INSTEAD = { approved: false, reason: 'The user sent a message instead.' };

/** What a browser can do to the turn that runs, from its accepted message to its stored answer. */
export class ChatTurn {
  readonly message: LiveMessage;
  readonly #live: LiveSession;
  readonly #ended = deferred();
  #givingWay: Promise<void> | undefined;

  constructor(live: LiveSession, message: LiveMessage) {
    this.#live = live;
    this.message = message;
  }

  end(ending: Ending): void {
    this.message.end(ending);
    this.#ended.resolve();
  }

  /** Resolves when the turn has ended, in whatever way, and is stored. */
  async cancel(): Promise<void> {
    const { running } = this.#live.state;
    if (running) await this.#live.cancel(running.id);
    await this.#ended.promise;
  }

  async steer(text: string): Promise<boolean> {
    const { running } = this.#live.state;
    try {
      return running !== undefined && (await this.#live.steer(running.id, text));
    } catch (error) {
      if (codeOf(error) !== 'acp_steer_uncertain') throw error;
      throw new Refusal(502, 'The agent did not say whether it took the message. Check before you send it again.');
    }
  }

  /** Returns the IDs of the approvals whose answers came too late. */
  answer(decisions: readonly Decision[]): string[] {
    return decisions.flatMap(({ id, approved, reason }) => {
      const { asking } = this.message;
      const optionId = approved && asking && asking.question.options.length > 1 ? reason : undefined;
      return asking?.id === id && this.#live.answer(id, { approved, optionId, reason }) ? [] : id;
    });
  }

  /** If the turn waits for an approval, ends it to make way for a new message. */
  async giveWay(decisions: readonly Decision[]): Promise<void> {
    if (this.message.asking) this.#givingWay ??= this.#denyAndCancel(decisions);
    await this.#givingWay;
  }

  /** A cancel would cut short an action that was just approved, so that may finish first. */
  async #denyAndCancel(decisions: readonly Decision[]): Promise<void> {
    this.answer(decisions);
    const answered = new Set<string | undefined>(decisions.map(({ id }) => id));
    for (;;) {
      for (const { id } of this.#live.state.approvals) this.#live.answer(id, TYPED_INSTEAD);
      const tools = [...this.message.view().parts.values()].filter((part) => part.type === 'dynamic-tool');
      if (!tools.some((tool) => answered.has(tool.approval?.id) && isUnfinished(tool))) return this.cancel();
      const changed = deferred();
      await changed.promise.finally(this.message.watch(changed.resolve));
    }
  }
}
