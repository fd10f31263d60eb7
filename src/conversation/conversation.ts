import { AcpHostError } from './errors.js';
import { RunningTurn } from './running-turn.js';
import type { ConversationParts, TurnInput } from './turn-contracts.js';

const MAX_WAITING_TURNS = 32;

/** What a prompt does while another turn is open. */
export type IfBusy = 'throw' | 'queue' | 'interrupt';

/** Runs turns, one at a time, on any provider's session. Sessions, delegates and fleet workers all use it. */
export class Conversation {
  readonly #parts: ConversationParts;
  #current: RunningTurn<unknown> | undefined;
  #waiting: RunningTurn<unknown>[] = [];
  /** The waiting turn that has canceled the current one. */
  #interrupter: RunningTurn<unknown> | undefined;

  constructor(parts: ConversationParts) {
    this.#parts = parts;
  }

  get isBusy(): boolean {
    return this.#current !== undefined;
  }

  startTurn<Result>(input: TurnInput<Result>, ifBusy: IfBusy = 'throw'): RunningTurn<Result> {
    if (ifBusy === 'throw') this.assertIdle();
    if (ifBusy === 'queue' && this.#waiting.length >= MAX_WAITING_TURNS) {
      throw new AcpHostError(
        'queue_full',
        `${MAX_WAITING_TURNS} prompts are waiting. Let some run, or cancel them, first.`,
      );
    }
    const turn: RunningTurn<Result> = new RunningTurn(this.#parts, input, () => this.#leave(turn));
    this.#line(turn, ifBusy);
    turn.followSignal();
    return turn;
  }

  assertIdle(): void {
    if (!this.#current) return;
    const message = "A turn is still open. Await its result or cancel it first, or prompt with ifBusy: 'queue'.";
    throw new AcpHostError('turn_in_progress', message);
  }

  /** The open turn must not wait for a reader if anyone else depends on it. */
  keepMoving(): void {
    if (this.#waiting.length > 0 || this.#parts.audience?.isListening) this.#current?.runUnattended();
  }

  /** Stops the open turn and those that wait. Their events and results can still be read. */
  async stopTurn(): Promise<void> {
    for (const turn of this.#waiting) turn.requestStop();
    await this.#current?.stop();
  }

  #line(turn: RunningTurn<unknown>, ifBusy: IfBusy): void {
    if (ifBusy === 'interrupt' && this.#current) {
      this.#interrupter?.requestStop();
      this.#interrupter = turn;
      this.#waiting.unshift(turn);
      this.#current?.requestStop();
    } else this.#waiting.push(turn);
    this.#advance();
  }

  #leave(turn: RunningTurn<unknown>): void {
    this.#waiting = this.#waiting.filter((other) => other !== turn);
    if (this.#current === turn) this.#current = undefined;
    this.#advance();
  }

  #advance(): void {
    if (!this.#current) {
      this.#current = this.#waiting.shift();
      this.#interrupter = undefined;
      this.#current?.begin();
    }
    this.keepMoving();
  }
}
