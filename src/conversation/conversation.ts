import { AcpHostError } from './errors.js';
import { type ConversationParts, RunningTurn, type TurnInput } from './running-turn.js';

/** Runs turns, one at a time, on any provider's session. Sessions, delegates and fleet workers all use it. */
export class Conversation {
  readonly #parts: ConversationParts;
  #latest: RunningTurn<unknown> | undefined;

  constructor(parts: ConversationParts) {
    this.#parts = parts;
  }

  startTurn<Result>(input: TurnInput<Result>): RunningTurn<Result> {
    this.assertIdle();
    const turn = new RunningTurn(this.#parts, input);
    this.#latest = turn;
    return turn;
  }

  assertIdle(): void {
    if (!this.#latest || this.#latest.isOver) return;
    throw new AcpHostError('turn_in_progress', 'A turn is still open. Await its result, or cancel it, first.');
  }

  /** Stops the open turn, if there is one. Its events and its result can still be read. */
  async stopTurn(): Promise<void> {
    await this.#latest?.stop();
  }
}
