import type { AgentEventPayload } from '../protocol/events.js';

const MAX_WAITING = 100;

export type Warn = (code: string, message: string) => void;

/** This layer's own warnings, which wait here to join the events of a turn. */
export class Warnings {
  #waiting: AgentEventPayload<'runtime.warning'>[] = [];

  readonly add: Warn = (code, message) => {
    if (this.#waiting.length < MAX_WAITING) this.#waiting.push({ code, message });
    else
      this.#waiting[MAX_WAITING] = { code: 'warnings_dropped', message: 'More warnings followed, and were dropped.' };
  };

  take(): AgentEventPayload<'runtime.warning'> | undefined {
    return this.#waiting.shift();
  }
}
