import type { Code, Warn } from './codes.js';

const MAX_OF_ONE_KIND = 256;

export interface Warning {
  readonly code: Code<'warning'>;
  readonly message: string;
}

interface WarningQueueOptions {
  /** Gets each warning at once as well, as a delegate's parent does. */
  readonly alsoTell?: Warn;
  /** Whether a message that has been taken may be given again. One that still waits never is. */
  readonly repeats?: boolean;
}

/** Warnings that wait for something to carry them, such as the next turn. */
export class WarningQueue {
  readonly #options: WarningQueueOptions;
  readonly #waiting: Warning[] = [];
  /** By code, so that a flood of one kind cannot crowd out another. */
  readonly #messages = new Map<string, Set<string>>();
  #listener: Warn | undefined;

  constructor(options: WarningQueueOptions = {}) {
    this.#options = options;
  }

  get waiting(): readonly Warning[] {
    return this.#waiting;
  }

  readonly add: Warn = (code, message) => {
    const seen = this.#messages.get(code) ?? new Set();
    if (seen.has(message) || seen.size > MAX_OF_ONE_KIND) return;
    this.#messages.set(code, seen.add(message));
    const warning: Warning =
      seen.size > MAX_OF_ONE_KIND
        ? { code: 'warnings_dropped', message: `More warnings of the kind ${code} followed, and were dropped.` }
        : { code, message };
    this.#options.alsoTell?.(warning.code, warning.message);
    this.#waiting.push(warning);
    this.sendTo(this.#listener);
  };

  take(): Warning | undefined {
    if (this.#waiting.length === 1 && this.#options.repeats) this.#messages.clear();
    return this.#waiting.shift();
  }

  /** Hands the listener what waits, and from then on each new warning. */
  sendTo(listener: Warn | undefined): void {
    this.#listener = listener;
    if (listener) this.flush(listener);
  }

  flush(listener: Warn): void {
    for (const { code, message } of [...this.#waiting].flatMap(() => this.take() ?? [])) listener(code, message);
  }
}
