import type { AgentEvent } from '../protocol/events.js';
import { ignore } from '../support/cleanup.js';
import { SingleConsumer } from '../support/single-consumer.js';
import { AcpHostError } from './errors.js';

const MAX_KEPT_EVENTS = 256;

/** Decides who pulls a turn's events: the caller's loop, or this reader when there is no loop. */
export class TurnReader {
  readonly #events: AsyncGenerator<AgentEvent>;
  readonly #consumer = new SingleConsumer(eventsConsumed);
  /** What was read ahead, for a loop that starts a little late. */
  #kept: Promise<IteratorResult<AgentEvent>>[] | undefined;

  constructor(events: AsyncGenerator<AgentEvent>) {
    this.#events = events;
  }

  claim(onLeave: () => void): AsyncIterator<AgentEvent> {
    this.#consumer.claim();
    return {
      next: () => this.#kept?.shift() ?? this.#events.next(),
      return: async () => {
        onLeave();
        await this.#drain();
        return { done: true, value: undefined };
      },
    };
  }

  /** Reads on until somebody starts to iterate. */
  readAhead(): void {
    if (this.#kept) return;
    this.#kept = [];
    this.#readInto(this.#kept).catch(ignore);
  }

  async drainIfUnclaimed(): Promise<void> {
    if (this.#consumer.tryClaim()) await this.#drain().catch(ignore);
  }

  async #readInto(kept: Promise<IteratorResult<AgentEvent>>[]): Promise<void> {
    while (!this.#consumer.isClaimed) {
      if (kept.length >= MAX_KEPT_EVENTS) return this.drainIfUnclaimed();
      const pull = this.#events.next();
      kept.push(pull);
      if ((await pull).done) return;
    }
  }

  async #drain(): Promise<void> {
    this.#kept = [];
    while (!(await this.#events.next()).done);
  }
}

function eventsConsumed(): Error {
  const message =
    "A turn's events can be read once. Start to iterate at once, before you await its result or cancel it.";
  return new AcpHostError('events_consumed', message);
}
