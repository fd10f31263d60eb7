import type { AgentTurnCompletion } from '../protocol/events.js';
import { ignore } from '../support/cleanup.js';
import { deferred } from '../support/deferred.js';
import { AcpHostError } from './errors.js';
import { RunningTurn } from './running-turn.js';
import type { ConversationSetup, Draft, TurnInput } from './turn-contracts.js';

const MAX_WAITING_TURNS = 32;

/** What a prompt does while another turn is open. */
export type IfBusy = 'throw' | 'queue' | 'interrupt';

/** Runs turns, one at a time, on any provider's session. Sessions, delegates and fleet workers all use it. */
export class Conversation {
  readonly #setup: ConversationSetup;
  #current: RunningTurn | undefined;
  #waiting: RunningTurn[] = [];
  readonly #interrupters = new WeakSet<RunningTurn>();
  #closed: Promise<void> | undefined;

  constructor(setup: ConversationSetup) {
    this.#setup = setup;
  }

  /** If the open turn was sent before this time, a promise that the listeners have heard the last of it. */
  turnSentBefore(timeMs: number): Promise<void> | undefined {
    const turn = this.#current;
    return turn?.laterEventsFromMs !== undefined && turn.laterEventsFromMs <= timeMs ? turn.ended : undefined;
  }

  /** The turn's result is its completion with what its steps report, which `Result` must describe. */
  startTurn<Result extends AgentTurnCompletion>(input: TurnInput, ifBusy: IfBusy = 'throw'): RunningTurn<Result> {
    if (ifBusy === 'throw') this.assertIdle();
    if (ifBusy === 'queue' && this.#waiting.length >= MAX_WAITING_TURNS) {
      throw new AcpHostError(
        'queue_full',
        `${MAX_WAITING_TURNS} prompts are waiting. Let some run, or cancel them, first.`,
      );
    }
    const composed = input.compose();
    // A prompt that comes while the session closes waits for that, and is then refused like any later one.
    const draft = this.#closed ? Promise.all([composed, this.#closed]).then(([ready]) => ready) : composed;
    const turn: RunningTurn<Result> = new RunningTurn(this.#setup, input, draft, () => this.#leave(turn));
    // A prompt that will never be sent must not cancel another.
    if (ifBusy === 'interrupt' && this.#current && !input.signal?.aborted)
      this.#interrupt(this.#current, turn, composed);
    else this.#waiting.push(turn);
    this.#advance();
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
    if (this.#waiting.length > 0) this.#current?.runUnattended('blocking');
    else if (this.#setup.listeners?.isListening) this.#current?.runUnattended('watched');
  }

  /** Stops the open turn and those that wait, and then releases the session. Their results can still be read. */
  async close(release: () => Promise<void>): Promise<void> {
    const closed = deferred();
    this.#closed = closed.promise;
    const current = this.#current;
    try {
      for (const turn of this.#waiting) turn.requestStop();
      await current?.stop();
      await release();
    } finally {
      closed.resolve();
    }
  }

  #interrupt(current: RunningTurn, turn: RunningTurn, draft: Draft | Promise<Draft>): void {
    const overtaken = [...this.#waiting.filter((other) => this.#interrupters.has(other)), current];
    const cancelThem = (): void => {
      const wasWithdrawn = this.#current !== turn && !this.#waiting.includes(turn);
      if (!wasWithdrawn) for (const other of overtaken) other.requestStop();
    };
    this.#interrupters.add(turn);
    this.#waiting.unshift(turn);
    // A prompt that turns out to be unusable must cost no other turn its work.
    if (draft instanceof Promise) draft.then(cancelThem, ignore);
    else cancelThem();
  }

  #leave(turn: RunningTurn): void {
    this.#waiting = this.#waiting.filter((other) => other !== turn);
    if (this.#current === turn) this.#current = undefined;
    this.#advance();
  }

  #advance(): void {
    if (!this.#current) {
      this.#current = this.#waiting.shift();
      this.#current?.begin();
    }
    this.keepMoving();
  }
}
