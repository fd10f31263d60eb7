import { type AgentEvent, isAnswerText } from '../../session/index.js';
import { screen } from './screen.js';
import { safeProse, safeText } from './style.js';

/** Streams the assistant's messages to stdout, or aside to stderr, with a blank line between them. */
export class AnswerView {
  #state: 'nothing_yet' | 'mid_line' | 'line_ended' | 'between_messages' = 'nothing_yet';
  /** The last character, held back because it may be the first half of a CRLF. */
  #carried = '';
  readonly #isAside: boolean;

  constructor({ aside = false } = {}) {
    this.#isAside = aside;
  }

  show(event: AgentEvent): void {
    if (isAnswerText(event)) this.#print(event.payload.delta);
    else if (event.type === 'item.completed' && event.payload.itemKind === 'assistant_message') this.end();
  }

  end(): void {
    if (this.#state === 'mid_line') this.#write('\n');
    if (this.#state !== 'nothing_yet') this.#state = 'between_messages';
    this.#carried = '';
  }

  #print(delta: string): void {
    const text = this.#carried + delta;
    this.#carried = text.endsWith('\r') ? '\r' : '';
    const gap = this.#state === 'between_messages' ? '\n' : '';
    const safe = this.#isAside || process.stdout.isTTY ? safeText : safeProse;
    this.#write(gap + safe(this.#carried ? text.slice(0, -1) : text));
    this.#state = text.endsWith('\n') ? 'line_ended' : 'mid_line';
  }

  #write(text: string): void {
    if (this.#isAside) screen.notePartial(text);
    else screen.print(text);
  }
}
