import type { AgentEventPayload } from '../protocol/events.js';
import type { Warn } from '../support/codes.js';

const MAX_WAITING = 100;

/** The host's own warnings, which wait here to join the events of a turn. */
export class Warnings {
  readonly #waiting: AgentEventPayload<'runtime.warning'>[] = [];
  readonly #alsoTell: Warn | undefined;

  /** A delegate's warnings also go to its parent. */
  constructor(alsoTell?: Warn) {
    this.#alsoTell = alsoTell;
  }

  readonly add: Warn = (code, message) => {
    this.#alsoTell?.(code, message);
    if (this.#waiting.length < MAX_WAITING) this.#waiting.push({ code, message });
    else
      this.#waiting[MAX_WAITING] = { code: 'warnings_dropped', message: 'More warnings followed, and were dropped.' };
  };

  take(): AgentEventPayload<'runtime.warning'> | undefined {
    return this.#waiting.shift();
  }
}
