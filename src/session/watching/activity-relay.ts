import type { AgentEvent } from '../../protocol/events.js';
import type { AgentProviderActivity } from '../../runtime/session-contracts.js';
import type { Subscribers } from './subscribers.js';

/**
 * Gets what the agent says between turns to the subscribers. The provider has one reader for it, which is the
 * caller's watcher while there is one, and this relay otherwise.
 */
export class ActivityRelay {
  readonly #source: AgentProviderActivity;
  readonly #subscribers: Subscribers;
  readonly #onLoss: (error: unknown) => void;
  #pump: { readonly stopper: AbortController; readonly done: Promise<void> } | undefined;
  #watchers = 0;

  constructor(source: AgentProviderActivity, subscribers: Subscribers, onLoss: (error: unknown) => void) {
    this.#source = source;
    this.#subscribers = subscribers;
    this.#onLoss = onLoss;
  }

  /** Starts to read, if anyone wants the events and nobody else reads them. */
  resume(): void {
    const isWanted = this.#subscribers.isListening || this.#subscribers.transcript;
    if (!isWanted || this.#pump || this.#watchers > 0) return;
    const stopper = new AbortController();
    this.#pump = { stopper, done: this.#relay(stopper.signal).catch(this.#onLoss) };
  }

  async *watch(options?: { readonly signal?: AbortSignal }): AsyncGenerator<AgentEvent> {
    this.#watchers++;
    try {
      this.#pump?.stopper.abort();
      await this.#pump?.done;
      this.#pump = undefined;
      for await (const event of this.#source.watchActivity(options)) {
        this.#subscribers.show(event);
        yield event;
      }
    } finally {
      this.#watchers--;
      this.resume();
    }
  }

  async #relay(signal: AbortSignal): Promise<void> {
    for await (const event of this.#source.watchActivity({ signal })) this.#subscribers.show(event);
  }
}
