import type { AgentEvent } from '../session/index.js';
import type { AgentSide } from '../transport/agent-side.js';
import type { SessionView } from './session-view.js';

const MAX_HELD_EVENTS = 1024;
const MAX_WAITING_BYTES = 4 * 2 ** 20;

/**
 * Decides when events are shown. Those between turns must not overtake the response that opens the session or ends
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

  /** `isAsking` tells that the editor has an approval open. */
  pass(event: AgentEvent, isAsking: boolean): void {
    if (event.turnId) this.#passOfTurn(event, isAsking);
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

  #passOfTurn(event: AgentEvent, isAsking: boolean): void {
    if (this.#held) this.open();
    // A change to a tool may end its approval. That must be withdrawn first, or it would seem to be about the new action.
    const waits = isAsking && event.type === 'item.updated';
    if (!waits) this.#view.show(event);
    if (!waits && event.type !== 'turn.completed') return;
    this.#held = waits ? [event] : [];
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
