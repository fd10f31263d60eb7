import type { Warn } from './backend.js';

const MAX_WAITING = 64;

/** Our warnings about one session. They wait for its first prompt, since some editors show nothing outside a turn. */
export class Warnings {
  readonly #waiting: Set<string>;
  #show: Warn | undefined;

  /** Takes over what an earlier opening of the session has not yet shown. */
  constructor(earlier: Warnings | undefined) {
    this.#waiting = new Set(earlier ? earlier.#waiting : []);
  }

  readonly add: Warn = (message) => (this.#show ? this.#show(message) : this.addForNextPrompt(message));

  addForNextPrompt(message: string): void {
    if (this.#waiting.size < MAX_WAITING) this.#waiting.add(message);
  }

  showTo(show: Warn): void {
    this.#show = show;
    for (const message of this.#waiting) show(message);
    this.#waiting.clear();
  }
}
