import type { AgentEvent } from '../protocol/events.js';

type Pull = Promise<IteratorResult<AgentEvent>>;

interface Entry {
  readonly pull: Pull;
  length: number;
  next?: Entry;
}

/** The events that were read ahead of a caller's loop, oldest first. */
export class EventBacklog {
  #first: Entry | undefined;
  #last: Entry | undefined;
  count = 0;
  /** The length of the kept events as JSON. */
  length = 0;

  /** Keeps the pull, and resolves to whether more events may follow it. */
  async add(pull: Pull): Promise<boolean> {
    const entry: Entry = { pull, length: 0 };
    if (this.#last) this.#last.next = entry;
    this.#first ??= entry;
    this.#last = entry;
    this.count++;
    const { done, value } = await pull;
    if (!done && this.#last === entry) {
      entry.length = JSON.stringify(value).length;
      this.length += entry.length;
    }
    return !done;
  }

  take(): Pull | undefined {
    const entry = this.#first;
    if (!entry) return undefined;
    this.#first = entry.next;
    if (!entry.next) this.#last = undefined;
    this.count--;
    this.length -= entry.length;
    return entry.pull;
  }
}
