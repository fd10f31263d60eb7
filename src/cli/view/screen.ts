import { once } from 'node:events';
import { ignore } from '../../support/cleanup.js';
import { untilAborted } from '../../support/deadline.js';
import { firstUnits } from '../../support/text.js';
import { paint, safeLine } from './style.js';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;
const ERASE_LINE = '\r\x1b[2K';
const [NO_WRAP, WRAP] = ['\x1b[?7l', '\x1b[?7h'];
const MAX_WAITING_LENGTH = 2 ** 20;

const { stdout, stderr } = process;

/**
 * The one writer of stdout and stderr, which keeps the answer, notes, the spinner and dialogs out of each other's way.
 * It prints what it is given: make untrusted text safe first.
 */
class Screen {
  /** The stream whose last line is unfinished. */
  #midLine: NodeJS.WriteStream | undefined;
  #status: string | undefined;
  #spinner: NodeJS.Timeout | undefined;
  #frame = 0;
  #spinnerShown = false;
  #held: { writes: [NodeJS.WriteStream, string][]; length: number } | undefined;
  #dialogs: Promise<unknown> | undefined;
  /** Called before a dialog opens, so that the line editor can stop reading the keyboard. */
  beforeDialog: (() => void) | undefined;

  /** Writes the command's result, such as the answer or JSON, to stdout. */
  print(text: string): void {
    this.#write(stdout, text);
  }

  /** Whole lines on stderr. */
  note(text: string): void {
    this.endLine();
    this.#write(stderr, `${text}\n`);
  }

  /** A piece of a line on stderr. */
  notePartial(text: string): void {
    if (this.#midLine === stdout) this.endLine();
    this.#write(stderr, text);
  }

  endLine(): void {
    if (this.#midLine === stderr || this.#midLine?.isTTY) this.#write(stderr, '\n');
  }

  /** Shows a spinner with these words, on a terminal only. `undefined` removes it. */
  status(text: string | undefined): void {
    this.#status = text;
    if (text !== undefined && stderr.isTTY && process.env.TERM !== 'dumb') {
      this.#spinner ??= setInterval(() => this.#spin(), FRAME_MS).unref();
      return;
    }
    clearInterval(this.#spinner);
    this.#spinner = undefined;
    this.#eraseSpinner();
  }

  /** Gives the terminal to one dialog at a time. Other output waits until it has ended. */
  exclusively<Result>(dialog: () => Promise<Result>): Promise<Result> {
    this.beforeDialog?.();
    const turn = Promise.resolve(this.#dialogs).then(async () => {
      this.endLine();
      this.#eraseSpinner();
      const held = { writes: [] as [NodeJS.WriteStream, string][], length: 0 };
      this.#held = held;
      try {
        return await dialog();
      } finally {
        this.#held = undefined;
        for (const [stream, text] of held.writes) stream.write(text);
      }
    });
    const last = turn.catch(ignore).then(() => {
      if (this.#dialogs === last) this.#dialogs = undefined;
    });
    this.#dialogs = last;
    return turn;
  }

  /** Settles when the dialogs now open or waiting have ended. It is `undefined` if there are none. */
  get dialogs(): Promise<unknown> | undefined {
    return this.#dialogs;
  }

  get isBackedUp(): boolean {
    return (this.#held?.length ?? 0) + stdout.writableLength + stderr.writableLength > MAX_WAITING_LENGTH;
  }

  /** Waits for backed-up output to be written. This is how a slow reader or an open dialog holds the agent back. */
  async catchUp(signal: AbortSignal): Promise<void> {
    const drains = [stdout, stderr]
      .filter((stream) => stream.writableNeedDrain && !signal.aborted)
      .map((stream) => once(stream, 'drain', { signal }));
    await untilAborted(Promise.all([...drains, this.#dialogs]), signal).catch(ignore);
  }

  #write(stream: NodeJS.WriteStream, text: string): void {
    if (text === '') return;
    if (stream === stderr || stream.isTTY) this.#midLine = text.endsWith('\n') ? undefined : stream;
    if (this.#held) {
      this.#held.writes.push([stream, text]);
      this.#held.length += text.length;
      return;
    }
    this.#eraseSpinner();
    stream.write(text);
  }

  #spin(): void {
    if (this.#held || this.#midLine || this.#status === undefined) return;
    const frame = FRAMES[this.#frame++ % FRAMES.length];
    const words = safeLine(firstUnits(this.#status, stderr.columns || 80));
    stderr.write(`${ERASE_LINE}${NO_WRAP}${paint('cyan', `${frame}`)} ${paint('dim', words)}${WRAP}`);
    this.#spinnerShown = true;
  }

  #eraseSpinner(): void {
    if (this.#spinnerShown) stderr.write(ERASE_LINE);
    this.#spinnerShown = false;
  }
}

export const screen = new Screen();
