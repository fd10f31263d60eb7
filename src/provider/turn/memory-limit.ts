import { formatBytes } from '../../support/text.js';
import { AcpProviderSessionError } from '../errors.js';
import type { AcpProviderLimits } from '../limits.js';
import type { RequestQueue } from '../requests/request-queue.js';
import type { EventQueue } from './event-queue.js';
import type { UpdateTranslator } from './translator.js';

/** What one turn may hold. Reading stops at half of it, which keeps the other half for a cancel to get through. */
export class TurnMemoryLimit {
  readonly #limits: AcpProviderLimits;
  readonly #events: EventQueue;
  readonly #translator: UpdateTranslator;
  readonly #requests: RequestQueue;
  #largestFrameBytes = 0;

  constructor(limits: AcpProviderLimits, events: EventQueue, translator: UpdateTranslator, requests: RequestQueue) {
    this.#limits = limits;
    this.#events = events;
    this.#translator = translator;
    this.#requests = requests;
  }

  /** Reading restarts when the last event is pulled, so an empty queue must never stop it. */
  admits(bytes: number): boolean {
    const { length } = this.#events;
    if (length === 0) return true;
    const heldBytes = this.#events.bytes + this.#translator.retainedBytes + this.#requests.bytes;
    return length < this.#limits.maxQueuedMessages && heldBytes + bytes <= this.#limits.maxQueuedBytes / 2;
  }

  /** Counts a frame that has been translated. Returns an error if the turn now holds too much. */
  charge(bytes: number): Error | undefined {
    const { maxQueuedBytes, maxPendingRequests } = this.#limits;
    this.#events.charge(bytes);
    // The largest message is exempt while it may still be held, so that one big message cannot fail the turn.
    const mostHeld = Math.max(this.#events.bytes, this.#translator.retainedBytes, this.#requests.bytes);
    this.#largestFrameBytes = Math.max(bytes, Math.min(this.#largestFrameBytes, mostHeld));
    const heldBytes =
      this.#beyondOne(this.#events.bytes) +
      this.#beyondOne(this.#translator.retainedBytes) +
      this.#beyondOne(this.#requests.bytes);
    if (heldBytes > maxQueuedBytes) {
      return overflow(
        `Unread output and unfinished tools take more than ${formatBytes(maxQueuedBytes)} (limits.maxQueuedBytes).`,
      );
    }
    if (this.#requests.size <= maxPendingRequests) return undefined;
    return overflow(`More than ${maxPendingRequests} requests wait for an answer (limits.maxPendingRequests).`);
  }

  #beyondOne(bytes: number): number {
    return Math.max(0, bytes - this.#largestFrameBytes);
  }
}

function overflow(message: string): Error {
  return new AcpProviderSessionError('acp_session_queue_full', message);
}
