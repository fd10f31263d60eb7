import type { AgentEvent } from '../../session/index.js';
import { deferred } from '../../support/deferred.js';

/** From here a reader holds the connection back. */
const MAX_WAITING_FOR_READER = 1000;
/** With no reader yet, events past this many are dropped. */
const MAX_WAITING = 100_000;

/** Events on their way from an owner to a view. */
export class EventQueue implements AsyncIterable<AgentEvent> {
  #events: AgentEvent[] = [];
  #arrived = deferred();
  #taken = deferred();
  #hasReader = false;
  #end: { readonly error?: unknown } | undefined;
  dropped = 0;

  /** Returns a promise if the reader has to catch up first. */
  push(event: AgentEvent): Promise<void> | undefined {
    if (this.#end) return undefined;
    if (this.#events.length >= MAX_WAITING) this.dropped++;
    else if (this.#events.push(event) === 1) this.#arrived.resolve();
    return this.#hasReader && this.#events.length >= MAX_WAITING_FOR_READER ? this.#taken.promise : undefined;
  }

  /** The reader gets the error after the events. */
  end(error?: unknown): void {
    this.#end ??= { error };
    this.#arrived.resolve();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<AgentEvent> {
    this.#hasReader = true;
    try {
      while (this.#events.length > 0 || !this.#end) {
        if (this.#events.length === 0) await this.#arrived.promise;
        const events = this.#events;
        this.#events = [];
        this.#taken.resolve();
        [this.#arrived, this.#taken] = [deferred(), deferred()];
        yield* events;
      }
      if (this.#end.error) throw this.#end.error;
    } finally {
      this.#hasReader = false;
      this.#taken.resolve();
    }
  }
}
