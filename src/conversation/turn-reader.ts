import { setImmediate as afterPendingWork } from 'node:timers/promises';
import type { AgentEvent } from '../protocol/events.js';
import { ignore } from '../support/cleanup.js';
import { settlesWithin } from '../support/deadline.js';
import { deferred } from '../support/deferred.js';
import { SingleConsumer } from '../support/single-consumer.js';
import { AcpHostError } from './errors.js';
import { EventBacklog } from './event-backlog.js';

const MAX_EVENTS_FOR_LATE_LOOP = 256;
const MAX_LENGTH_FOR_SLOW_LOOP = 16 * 2 ** 20;
const MAX_STANDSTILL_MS = 30_000;

/** Why a turn cannot wait for its reader. */
export type Urgency =
  /** A listener wants the events. A loop, once there is one, still sets the pace. */
  | 'watched'
  /** A budget or an awaited result depends on the events, so they are read past a slow loop, up to a limit. */
  | 'needed'
  /** Another prompt waits, perhaps inside the loop itself. A loop that stands still at the limit is given up. */
  | 'blocking';

/** Decides who pulls a turn's events: the caller's loop, or this reader when there is no loop or it is too slow. */
export class TurnReader {
  readonly #events: AsyncGenerator<AgentEvent>;
  readonly #consumer = new SingleConsumer(eventsConsumed);
  readonly #urgencies = new Set<Urgency>();
  #backlog = new EventBacklog();
  #isReadingAhead = false;
  #loop: 'none' | 'reading' | 'ended' = 'none';
  #onTaken: (() => void) | undefined;

  constructor(events: AsyncGenerator<AgentEvent>) {
    this.#events = events;
  }

  claim(onLeave: () => void): AsyncIterator<AgentEvent> {
    this.#consumer.claim();
    this.#loop = 'reading';
    return {
      next: () => {
        if (this.#loop === 'ended') return Promise.reject(leftBehind());
        this.#onTaken?.();
        return this.#backlog.take() ?? this.#events.next();
      },
      return: async () => {
        onLeave();
        this.#loop = 'none';
        await this.#drain();
        return { done: true, value: undefined };
      },
    };
  }

  readAhead(urgency: Urgency): void {
    this.#urgencies.add(urgency);
    if (this.#isReadingAhead) return;
    this.#isReadingAhead = true;
    this.#readAhead().catch(ignore);
  }

  /** For a caller who wants only the ending. */
  async drainIfUnclaimed(): Promise<void> {
    if (this.#consumer.tryClaim()) await this.#drain().catch(ignore);
  }

  get hasLoop(): boolean {
    return this.#loop === 'reading';
  }

  async #readAhead(): Promise<void> {
    while (!this.#consumer.isClaimed) {
      if (this.#backlog.count >= MAX_EVENTS_FOR_LATE_LOOP) return this.drainIfUnclaimed();
      if (!(await this.#backlog.add(this.#events.next()))) return;
    }
    while (this.#urgencies.has('needed') || this.#urgencies.has('blocking')) {
      // A loop that keeps up goes first, so that it sees each event before the next one has any effect.
      await afterPendingWork();
      if (!this.hasLoop) return;
      if (this.#backlog.length > MAX_LENGTH_FOR_SLOW_LOOP) await this.#waitForLoop();
      else if (!(await this.#backlog.add(this.#events.next()))) return;
    }
    this.#isReadingAhead = false;
  }

  async #waitForLoop(): Promise<void> {
    const taken = deferred();
    this.#onTaken = taken.resolve;
    if ((await settlesWithin(taken.promise, MAX_STANDSTILL_MS)) || !this.#urgencies.has('blocking')) return;
    this.#loop = 'ended';
    await this.#drain();
  }

  async #drain(): Promise<void> {
    this.#backlog = new EventBacklog();
    this.#onTaken?.();
    while (!(await this.#events.next()).done);
  }
}

function eventsConsumed(): Error {
  const message =
    "A turn's events can be read once. Start to iterate at once, before you await its result or cancel it.";
  return new AcpHostError('events_consumed', message);
}

function leftBehind(): Error {
  const message = 'The loop fell too far behind while another prompt waited. Await that prompt after the loop.';
  return new AcpHostError('events_consumed', message);
}
