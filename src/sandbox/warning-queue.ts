import type { Code, Warn } from '../support/codes.js';

const MAX_WARNINGS = 256;

/** Gives each of the sandbox's warnings once. They wait here while no turn is running to carry them. */
export class WarningQueue {
  readonly #given = new Set<string>();
  readonly #waiting: [Code<'warning'>, string][] = [];
  /** By code, so that a flood of refused hosts cannot crowd out the news of a planted file. */
  readonly #counts = new Map<string, number>();
  #listener: Warn | undefined;

  readonly add: Warn = (code, message) => {
    const count = this.#counts.get(code) ?? 0;
    if (this.#given.has(message) || count > MAX_WARNINGS) return;
    this.#counts.set(code, count + 1);
    this.#given.add(message);
    this.#waiting.push([
      code,
      count < MAX_WARNINGS ? message : 'More warnings of this kind followed, and were dropped.',
    ]);
    this.sendTo(this.#listener);
  };

  sendTo(listener: Warn | undefined): void {
    this.#listener = listener;
    if (listener) for (const [code, message] of this.#waiting.splice(0)) listener(code, message);
  }
}
