import {
  type AgentEventOutput,
  type AgentEventPayload,
  type AgentEventType,
  type AgentStreamKind,
  createEventOutput,
  type EventScope,
} from '../../protocol/events.js';
import { type Deferred, deferred } from '../../support/deferred.js';

/** Where translation puts its events. */
export interface EventSink {
  emit<Type extends AgentEventType>(type: Type, payload: AgentEventPayload<Type>): void;
  delta(itemId: string, streamKind: AgentStreamKind, text: string): void;
}

export type Pull = IteratorResult<AgentEventOutput, undefined>;

interface Entry {
  readonly output: AgentEventOutput;
  bytes: number;
  next: Entry | undefined;
}

interface HalfCharacter {
  readonly streamKind: AgentStreamKind;
  readonly half: string;
}

export const DONE: Pull = Object.freeze({ done: true, value: undefined });
const MAX_MERGED_LENGTH = 4000;

/** Holds events until their one consumer pulls them, and keeps count of what they cost. */
export class EventQueue implements EventSink {
  readonly #scope: EventScope;
  readonly #onEmptied: () => void;
  #first: Entry | undefined;
  #last: Entry | undefined;
  #puller: Deferred<Pull> | undefined;
  #ending: { error?: unknown } | undefined;
  /** By item, the first half of a character whose second half should begin the item's next chunk. */
  #halves: Map<string, HalfCharacter> | undefined;
  /** A message's text comes right after its start, so the latest is enough. */
  #subagentItem: AgentEventPayload<'item.started'> | undefined;
  length = 0;
  bytes = 0;

  constructor(scope: EventScope, onEmptied: () => void) {
    this.#scope = scope;
    this.#onEmptied = onEmptied;
  }

  emit<Type extends AgentEventType>(type: Type, payload: AgentEventPayload<Type>): void {
    if (this.#ending) return;
    if (this.#halves && type === 'item.completed')
      this.#giveUpHalf((payload as AgentEventPayload<'item.completed'>).itemId);
    if (this.#halves && type === 'turn.completed') for (const itemId of this.#halves.keys()) this.#giveUpHalf(itemId);
    if (type === 'item.started' && 'parentItemId' in payload)
      this.#subagentItem = payload as AgentEventPayload<'item.started'>;
    const output = createEventOutput(this.#scope, type, payload);
    if (this.#puller) {
      this.#takePuller()?.resolve({ done: false, value: output });
      return;
    }
    const entry = { output, bytes: 0, next: undefined };
    if (this.#last) this.#last.next = entry;
    else this.#first = entry;
    this.#last = entry;
    this.length++;
  }

  /** Every delta is well-formed text, even if the agent splits a surrogate pair over two chunks. */
  delta(itemId: string, streamKind: AgentStreamKind, chunk: string): void {
    if (!this.#halves?.has(itemId) && chunk.isWellFormed()) {
      this.#append(itemId, streamKind, chunk);
      return;
    }
    this.#halves ??= new Map();
    let text = (this.#halves.get(itemId)?.half ?? '') + chunk;
    this.#halves.delete(itemId);
    if (/[\ud800-\udbff]/.test(text.slice(-1))) {
      // A slice would keep the whole chunk in memory.
      this.#halves.set(itemId, { streamKind, half: String.fromCharCode(text.charCodeAt(text.length - 1)) });
      text = text.slice(0, -1);
    }
    if (text !== '') this.#append(itemId, streamKind, text.toWellFormed());
  }

  #giveUpHalf(itemId: string): void {
    const waiting = this.#halves?.get(itemId);
    this.#halves?.delete(itemId);
    if (waiting) this.#append(itemId, waiting.streamKind, waiting.half.toWellFormed());
  }

  /** Text joins an unread delta just before it, so a slow consumer gets fewer and longer ones. */
  #append(itemId: string, streamKind: AgentStreamKind, text: string): void {
    const event = this.#last?.output.event;
    if (event?.type === 'content.delta' && event.payload.itemId === itemId && !this.#ending) {
      if (event.payload.delta.length + text.length <= MAX_MERGED_LENGTH) {
        event.payload.delta += text;
        return;
      }
    }
    const parent = this.#subagentItem?.itemId === itemId && { parentItemId: this.#subagentItem.parentItemId };
    this.emit('content.delta', { itemId, streamKind, delta: text, ...parent });
  }

  /** Counts the frame's bytes against the queue until its last event is read. */
  charge(bytes: number): void {
    if (!this.#last) return;
    this.#last.bytes += bytes;
    this.bytes += bytes;
  }

  pull(): Promise<Pull> {
    const output = this.shift();
    if (output) {
      if (this.length === 0) this.#onEmptied();
      return Promise.resolve({ done: false, value: output });
    }
    if (this.#ending) return 'error' in this.#ending ? Promise.reject(this.#ending.error) : Promise.resolve(DONE);
    this.#puller = deferred();
    return this.#puller.promise;
  }

  shift(): AgentEventOutput | undefined {
    const entry = this.#first;
    if (!entry) return undefined;
    this.#first = entry.next;
    if (!entry.next) this.#last = undefined;
    this.length--;
    this.bytes -= entry.bytes;
    return entry.output;
  }

  /** What is queued is still delivered; then the consumer gets the error, if there is one. */
  end(ending: { error?: unknown } = {}): void {
    this.#ending ??= ending;
    if ('error' in ending) this.#takePuller()?.reject(ending.error);
    else this.releasePuller();
  }

  /** Ends a waiting pull, and leaves the queue open for another consumer. */
  releasePuller(): void {
    this.#takePuller()?.resolve(DONE);
  }

  #takePuller(): Deferred<Pull> | undefined {
    const puller = this.#puller;
    this.#puller = undefined;
    return puller;
  }
}
