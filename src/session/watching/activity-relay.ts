import type { AgentEvent } from '../../protocol/events.js';
import { ignore } from '../../support/cleanup.js';
import { untilAborted } from '../../support/deadline.js';
import type { OpenConversation } from '../agent/open-conversation.js';
import type { Subscribers } from './subscribers.js';

/**
 * Gets what the agent says between turns to the subscribers. The provider has one reader for it, which is the
 * caller's watcher while there is one, and this relay otherwise.
 */
export class ActivityRelay {
  readonly #opened: OpenConversation;
  readonly #subscribers: Subscribers;
  #pump: { readonly stopper: AbortController; readonly done: Promise<void> } | undefined;
  #watchers = 0;

  constructor(opened: OpenConversation, subscribers: Subscribers) {
    this.#opened = opened;
    this.#subscribers = subscribers;
  }

  /** Starts to read, if anyone wants the events and nobody else reads them. */
  resume(): void {
    const isWanted = this.#subscribers.isListening || this.#subscribers.transcript;
    if (!isWanted || this.#pump || this.#watchers > 0) return;
    const stopper = new AbortController();
    this.#pump = { stopper, done: this.#relay(stopper.signal).catch((error: unknown) => void this.#reportLoss(error)) };
  }

  async *watch(options?: { readonly signal?: AbortSignal }): AsyncGenerator<AgentEvent> {
    this.#watchers++;
    try {
      this.#pump?.stopper.abort();
      await this.#pump?.done;
      this.#pump = undefined;
      for await (const event of this.#opened.source.activity.watchActivity(options)) {
        this.#subscribers.show(event);
        yield event;
      }
    } finally {
      this.#watchers--;
      this.resume();
    }
  }

  async #relay(signal: AbortSignal): Promise<void> {
    const { source, conversation } = this.#opened;
    for await (const event of source.activity.watchActivity({ signal })) {
      // What the agent says after a turn must not overtake the events of that turn that are still unread.
      const earlierTurn = conversation.turnSentBefore(Date.parse(event.occurredAt));
      if (earlierTurn) await untilAborted(earlierTurn, signal).catch(ignore);
      this.#subscribers.show(event);
    }
  }

  async #reportLoss(error: unknown): Promise<void> {
    const { conversation, sessionId } = this.#opened;
    await conversation.turnSentBefore(Number.POSITIVE_INFINITY);
    this.#subscribers.showSessionLost({ sessionId }, error);
  }
}
