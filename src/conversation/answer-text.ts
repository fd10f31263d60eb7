import { type AgentEvent, isAnswerText } from '../protocol/events.js';
import { firstUnits } from '../support/text.js';

/** `+` would keep each small chunk as a string of its own, at several times its size. `join` makes one of many. */
const CHUNKS_PER_JOIN = 16;

/** A turn's answer in bounded memory: the agent's own messages, with a blank line between them. */
export class AnswerText {
  readonly #maxLength: number;
  readonly #keep: 'start' | 'end';
  #itemId: string | undefined;
  #joined = '';
  #chunks: string[] = [];
  #length = 0;
  isCut = false;

  /** With `'end'`, at least the last `maxLength` characters are kept, and at most twice as many. */
  constructor(maxLength: number, keep: 'start' | 'end' = 'start') {
    this.#maxLength = maxLength;
    this.#keep = keep;
  }

  get text(): string {
    this.#join();
    return this.#joined;
  }

  observe(event: AgentEvent): void {
    if (!isAnswerText(event) || (this.isCut && this.#keep === 'start')) return;
    const { itemId, delta } = event.payload;
    const chunk = this.#itemId === undefined || this.#itemId === itemId ? delta : `\n\n${delta}`;
    this.#itemId = itemId;
    this.#length += chunk.length;
    if (this.#chunks.push(chunk) === CHUNKS_PER_JOIN) this.#join();
    if (this.#length <= this.#maxLength * (this.#keep === 'start' ? 1 : 2)) return;
    this.#joined = this.#keep === 'start' ? firstUnits(this.text, this.#maxLength) : this.text.slice(-this.#maxLength);
    this.#length = this.#joined.length;
    this.isCut = true;
  }

  #join(): void {
    this.#joined += this.#chunks.join('');
    this.#chunks = [];
  }
}
