import type { AgentEvent } from '../session/index.js';
import type { AgentSide } from '../transport/agent-side.js';
import type { SessionView } from './session-view.js';

const MAX_HELD_EVENTS = 1024;
const MAX_WAITING_BYTES = 4 * 2 ** 20;

/**
 * Decides when the events between turns are shown. They must not overtake the response that opens the session or ends
 * a turn. An agent cannot be held back then, so for an editor that is far behind they are counted instead.
 */
export class EventGate {
  readonly #view: SessionView;
  readonly #connection: AgentSide;
  #held: AgentEvent[] | undefined = [];
  #skipped = 0;

  constructor(view: SessionView, connection: AgentSide) {
    this.#view = view;
    this.#connection = connection;
  }

  pass(event: AgentEvent): void {
    if (event.turnId) this.#passOfTurn(event);
    else if (this.#connection.waitingBytes > MAX_WAITING_BYTES || this.#held?.length === MAX_HELD_EVENTS) this.#skip();
    else if (this.#held) this.#held.push(event);
    else this.#view.show(event);
  }

  open(): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const event of held) this.#view.show(event);
  }

  dropHeld(): void {
    this.#held = [];
  }

  #passOfTurn(event: AgentEvent): void {
    if (this.#held) this.open();
    this.#view.show(event);
    if (event.type !== 'turn.completed') return;
    this.#held = [];
    this.#onceCaughtUp(() => this.open());
  }

  #skip(): void {
    if (this.#skipped++ > 0) return;
    this.#onceCaughtUp(() => {
      this.#view.warn(
        `${this.#skipped} events between turns were not shown, because they came faster than the editor read.`,
      );
      this.#skipped = 0;
    });
  }

  /** A response that is due has been written by then. */
  #onceCaughtUp(action: () => void): void {
    void Promise.resolve(this.#connection.room()).then(() => setImmediate(action));
  }
}
