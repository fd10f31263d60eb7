import { onAbort } from '../support/deadline.js';
import { deferred } from '../support/deferred.js';
import type { Entry, Happening } from './entries.js';

/** The newest entry is kept even if it alone is over `maxBytes`, which counts entries as JSON. */
export interface LogBounds {
  readonly maxEntries: number;
  readonly maxBytes: number;
}

/** Takes the place of entries that were dropped before a reader came to them. `seq` is the last of those. */
export interface Gap {
  readonly type: 'gap';
  readonly seq: number;
  readonly missed: number;
}

/** Numbers what happens, and keeps the latest of it. A reader is only a number, so a slow one costs nothing. */
export class Log {
  readonly #bounds: LogBounds | undefined;
  readonly #onError: (error: unknown) => void;
  readonly #kept = new Map<number, { readonly entry: Entry; readonly bytes: number }>();
  readonly #listeners = new Set<(entry: Entry) => void>();
  readonly #undelivered: Entry[] = [];
  #waitingReaders: Set<() => void> | undefined;
  #bytes = 0;
  #hasEnded = false;
  seq = 0;

  /** With no bounds, nothing is kept. */
  constructor(bounds: LogBounds | undefined, onError: (error: unknown) => void) {
    this.#bounds = bounds;
    this.#onError = onError;
  }

  append(happening: Happening): void {
    const entry = { seq: ++this.seq, atMs: Date.now(), ...happening };
    if (this.#bounds) this.#keep(entry, this.#bounds);
    this.#wakeReaders();
    // What a listener causes must wait until the other listeners have heard what caused it.
    if (this.#undelivered.push(entry) > 1) return;
    for (const next of this.#undelivered) this.#deliver(next);
    this.#undelivered.length = 0;
  }

  end(): void {
    this.#hasEnded = true;
    this.#wakeReaders();
  }

  listen(listener: (entry: Entry) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async *read(after: number, signal?: AbortSignal): AsyncGenerator<Entry | Gap, void> {
    if (!Number.isInteger(after) || after < 0 || after > this.seq)
      throw new RangeError(`The cursor ${after} is not one of this log, which has ${this.seq} entries.`);
    for (let cursor = after; !signal?.aborted; ) {
      if (cursor < this.seq) {
        const lastDropped = this.seq - this.#kept.size;
        const gap: Gap = { type: 'gap', seq: lastDropped, missed: lastDropped - cursor };
        const next = this.#kept.get(cursor + 1)?.entry ?? gap;
        cursor = next.seq;
        yield next;
      } else if (this.#hasEnded) return;
      else await this.#nextChange(signal);
    }
  }

  #keep(entry: Entry, { maxEntries, maxBytes }: LogBounds): void {
    const bytes = Buffer.byteLength(JSON.stringify(entry));
    this.#kept.set(entry.seq, { entry, bytes });
    this.#bytes += bytes;
    while (this.#kept.size > 1 && (this.#kept.size > maxEntries || this.#bytes > maxBytes)) {
      const oldest = this.seq - this.#kept.size + 1;
      this.#bytes -= this.#kept.get(oldest)?.bytes ?? 0;
      this.#kept.delete(oldest);
    }
  }

  #deliver(entry: Entry): void {
    for (const listener of this.#listeners) {
      try {
        listener(entry);
      } catch (error) {
        this.#onError(error);
      }
    }
  }

  async #nextChange(signal: AbortSignal | undefined): Promise<void> {
    this.#waitingReaders ??= new Set();
    const readers = this.#waitingReaders;
    const { promise, resolve } = deferred();
    readers.add(resolve);
    const unsubscribe = onAbort(signal, () => resolve());
    await promise;
    unsubscribe();
    readers.delete(resolve);
  }

  #wakeReaders(): void {
    if (!this.#waitingReaders) return;
    for (const wake of this.#waitingReaders) wake();
    this.#waitingReaders = undefined;
  }
}
