import type { Key } from 'node:readline';
import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { ignore } from '../../support/cleanup.js';
import { untilAborted } from '../../support/deadline.js';
import { type Deferred, deferred } from '../../support/deferred.js';
import { shorten } from '../../support/text.js';
import type { Footer } from '../view/footer.js';
import { screen } from '../view/screen.js';
import { paint, safeLine, safeText } from '../view/style.js';
import { type EditorHandlers, LineEditor } from './line-editor.js';

const MAX_SHOWN_DRAFT = 2000;
const MAX_SHOWN_CHOICES = 40;
/** The library takes quadratic time on a longer line. */
const MAX_WRAPPED_LENGTH = 2000;

/** The bottom of the chat: the growing text, the plan, the spinner, the queue, and the message being typed. */
export class ChatFooter implements Footer {
  readonly editor: LineEditor;
  /** The rows above the spinner, and those below it. */
  readonly #content: () => { above: string[]; below: string[]; isBusy: boolean };
  /** The width of each row above the cursor's, and the cursor's column. */
  #drawn: { widths: number[]; column: number } | undefined;
  #waitingDialog: Deferred<void> | undefined;
  #keptKeys: Parameters<Footer['keep']>[] = [];
  #isClosed = false;

  constructor(
    handlers: Omit<EditorHandlers, 'onChange'>,
    content: () => { above: string[]; below: string[]; isBusy: boolean },
  ) {
    this.#content = content;
    this.editor = new LineEditor({
      ...handlers,
      onChange: () => {
        if (!this.#hasDraft) this.#waitingDialog?.resolve();
        screen.refresh();
      },
    });
  }

  draw(unfinished: string, spinner: string | undefined): void {
    const { columns, rows: height } = process.stderr;
    const width = Math.max(2, (columns || 80) - 1);
    const toRows = (text: string, wordWrap = true): string[] =>
      wrapAnsi(text.replaceAll('\t', '  '), width, { hard: true, trim: false, wordWrap }).split('\n');
    const { above, below, isBusy } = this.#content();
    const [before, after] = this.editor.draft;
    const start = `${paint('cyan', isBusy ? '»' : '›')} ${safeText(before.slice(-MAX_SHOWN_DRAFT))}`;
    const choices = this.editor.choices.slice(0, MAX_SHOWN_CHOICES).map(safeLine).join('  ');
    const room = Math.max(1, (height || 24) - 1);
    const upper = [
      unfinished,
      ...above,
      spinner && toRows(spinner, false)[0],
      ...below,
      this.#waitingDialog && paint('yellow', 'A question is waiting. Send or clear your message first.'),
      choices && paint('dim', choices + (this.editor.choices.length > MAX_SHOWN_CHOICES ? '  …' : '')),
    ].flatMap((text) => (text ? toRows(text) : []));
    const toCursor = toRows(start, false);
    const input = toRows(start + safeText(shorten(after, MAX_SHOWN_DRAFT)), false).slice(0, toCursor.length + room - 1);
    const rows = [...upper, ...input].slice(-room);
    const up = input.length - toCursor.length;
    const column = stringWidth(toCursor.at(-1) ?? '');
    process.stderr.write(`${this.#erasure()}${rows.join('\n')}${moveUp(up)}\x1b[${column + 1}G`);
    this.#drawn = { widths: rows.slice(0, -up - 1).map((row) => stringWidth(row)), column };
  }

  /** Indented lines are the agent's output or a diff, and a command must stay whole to be pasted. */
  fit(note: string): string {
    const width = Math.max(2, (process.stderr.columns || 80) - 1);
    const isProse = (line: string): boolean =>
      line.length <= MAX_WRAPPED_LENGTH && !/^\s|acp-host /.test(stripVTControlCharacters(line));
    return note.replace(/.+/g, (line) => (isProse(line) && stringWidth(line) > width ? wrapAnsi(line, width) : line));
  }

  erase(): void {
    if (this.#drawn) process.stderr.write(this.#erasure());
    this.#drawn = undefined;
  }

  async release(signal: AbortSignal | undefined): Promise<void> {
    if (this.#hasDraft && !this.#isClosed) {
      this.#waitingDialog = deferred();
      if (!screen.canRedraw) screen.note('A question is waiting. Send or clear your message first.');
      screen.refresh();
      const { promise } = this.#waitingDialog;
      await (signal ? untilAborted(promise, signal).catch(ignore) : promise);
      this.#waitingDialog = undefined;
    }
    this.editor.close();
  }

  keep(text: string | undefined, key: Key): void {
    this.#keptKeys.push([text, key]);
  }

  resume(): void {
    if (this.#isClosed) return;
    this.editor.open();
    for (const [text, key] of this.#keptKeys.splice(0)) this.editor.press(text, key);
    screen.refresh();
  }

  close(): void {
    this.#isClosed = true;
    this.editor.close();
    this.#waitingDialog?.resolve();
    screen.footer = undefined;
  }

  get #hasDraft(): boolean {
    return this.editor.draft.join('') !== '';
  }

  /** A terminal that has become narrower has wrapped the rows again. */
  #erasure(): string {
    if (!this.#drawn) return '';
    const columns = process.stderr.columns || 80;
    const { widths, column } = this.#drawn;
    const up = widths.reduce(
      (sum, width) => sum + Math.max(1, Math.ceil(width / columns)),
      Math.floor(column / columns),
    );
    return `\r${moveUp(up)}\x1b[J`;
  }
}

function moveUp(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : '';
}
