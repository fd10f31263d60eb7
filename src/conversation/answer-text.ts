import { type AgentEvent, isAnswerText } from '../protocol/events.js';
import { firstUnits } from '../support/text.js';

/** A turn's answer in bounded memory: the agent's own messages, with a blank line between them. */
export class AnswerText {
  readonly #maxLength: number;
  readonly #keep: 'start' | 'end';
  #itemId: string | undefined;
  text = '';
  isCut = false;

  /** With `'end'`, at least the last `maxLength` characters are kept, and at most twice as many. */
  constructor(maxLength: number, keep: 'start' | 'end' = 'start') {
    this.#maxLength = maxLength;
    this.#keep = keep;
  }

  observe(event: AgentEvent): void {
    if (!isAnswerText(event) || (this.isCut && this.#keep === 'start')) return;
    const { itemId, delta } = event.payload;
    this.text += this.#itemId === undefined || this.#itemId === itemId ? delta : `\n\n${delta}`;
    this.#itemId = itemId;
    if (this.text.length <= this.#maxLength * (this.#keep === 'start' ? 1 : 2)) return;
    this.text = this.#keep === 'start' ? firstUnits(this.text, this.#maxLength) : this.text.slice(-this.#maxLength);
    this.isCut = true;
  }
}
