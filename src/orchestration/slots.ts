import { onAbort } from '../support/deadline.js';

/** A fixed number of places, given out in the order of asking. */
export class Slots {
  readonly #waiters = new Set<() => void>();
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  get full(): boolean {
    return this.#free <= 0;
  }

  get waiting(): number {
    return this.#waiters.size;
  }

  /** Resolves to whether a place was taken: an abort ends the wait without one. */
  take(signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return Promise.resolve(false);
    if (!this.full) return Promise.resolve(this.force());
    return new Promise((resolve) => {
      const admit = (): void => {
        unsubscribe();
        this.#waiters.delete(admit);
        resolve(this.force());
      };
      const unsubscribe = onAbort(signal, () => {
        this.#waiters.delete(admit);
        resolve(false);
      });
      this.#waiters.add(admit);
    });
  }

  /** For work that is under way already, and so cannot be made to wait. */
  force(): true {
    this.#free--;
    return true;
  }

  give(): void {
    this.#free++;
    if (!this.full) this.#waiters.values().next().value?.();
  }
}
