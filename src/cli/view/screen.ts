import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { ignore } from '../../support/cleanup.js';
import { untilAborted } from '../../support/deadline.js';
import { firstUnits } from '../../support/text.js';
import type { Footer } from './footer.js';
import { paint, safeLine } from './style.js';

export const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const FRAME_MS = 100;
const ERASE_LINE = '\r\x1b[2K';
const [NO_WRAP, WRAP] = ['\x1b[?7l', '\x1b[?7h'];
const MAX_WAITING_LENGTH = 2 ** 20;
const MAX_UNFINISHED_LENGTH = 4096;
const REDRAW_MS = 16;

const { stdout, stderr } = process;
/** As after `2>&1`. Both then go through one stream, which keeps their order when the reader is slow. */
const isOneLog = !stdout.isTTY && isSameFile(stdout.fd, stderr.fd);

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
  #footer: Footer | undefined;
  /** Above a footer only whole lines can be printed, so the footer shows the rest. */
  #unfinished = '';
  #redraw: NodeJS.Timeout | undefined;
  /** Also gets each note, for a person who does not see stderr. */
  onNote: ((text: string) => void) | undefined;
  readonly canRedraw = Boolean(stderr.isTTY) && process.env.TERM !== 'dumb';

  get footer(): Footer | undefined {
    return this.#footer;
  }

  set footer(footer: Footer | undefined) {
    this.endLine();
    this.#eraseLiveRows();
    this.#footer = footer;
    this.refresh();
  }

  get hasDialog(): boolean {
    return this.#held !== undefined;
  }

  /** Draws the footer again soon. */
  refresh(): void {
    if (!this.#footer || !this.canRedraw) return;
    this.#redraw ??= setTimeout(() => {
      this.#redraw = undefined;
      if (!this.#held) this.#footer?.draw(this.#unfinished, this.#spinnerLine());
    }, REDRAW_MS).unref();
  }

  /** Writes the command's result, such as the answer or JSON, to stdout. */
  print(text: string): void {
    if (text !== '' && this.#midLine === stderr && (stdout.isTTY || isOneLog)) this.endLine();
    this.#write(stdout, text);
  }

  /** Whole lines on stderr. */
  note(text: string): void {
    this.onNote?.(text);
    this.endLine();
    this.#write(stderr, `${(this.canRedraw && this.#footer?.fit?.(text)) || text}\n`);
  }

  /** A piece of a line on stderr. */
  notePartial(text: string): void {
    if (this.#midLine === stdout) this.endLine();
    this.#write(stderr, text);
  }

  endLine(): void {
    if (this.#midLine) this.#write(stderr, '\n');
  }

  /** Shows a spinner with these words, on a terminal only. `undefined` removes it. */
  status(text: string | undefined): void {
    this.#status = text;
    if (text !== undefined && this.canRedraw) {
      this.#spinner ??= setInterval(() => this.#spin(), FRAME_MS).unref();
      return;
    }
    clearInterval(this.#spinner);
    this.#spinner = undefined;
    this.#eraseLiveRows();
  }

  /** Shows the spinner until the result is disposed of. */
  working(text: string): Disposable {
    this.status(text);
    return { [Symbol.dispose]: () => this.status(undefined) };
  }

  /** Gives the terminal to one dialog at a time. Other output waits until it has ended. */
  exclusively<Result>(dialog: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const turn = Promise.resolve(this.#dialogs).then(async () => {
      await this.#footer?.release(signal);
      this.endLine();
      this.#eraseLiveRows();
      const held = { writes: [] as [NodeJS.WriteStream, string][], length: 0 };
      this.#held = held;
      try {
        return await dialog();
      } finally {
        this.#held = undefined;
        for (const [stream, text] of held.writes) this.#send(stream, text);
        this.#footer?.resume();
      }
    });
    const last = turn.catch(ignore).then(() => {
      if (this.#dialogs === last) this.#dialogs = undefined;
    });
    this.#dialogs = last;
    return turn;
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
    if (stream === stderr || stream.isTTY || isOneLog) this.#midLine = text.endsWith('\n') ? undefined : stream;
    if (this.#held) {
      this.#held.writes.push([stream, text]);
      this.#held.length += text.length;
      return;
    }
    this.#send(stream, text);
  }

  #send(stream: NodeJS.WriteStream, text: string): void {
    this.#eraseLiveRows();
    const ready = this.#footer && this.canRedraw && stream.isTTY ? this.#takeWholeLines(text) : text;
    if (ready !== '') (isOneLog ? stdout : stream).write(ready);
  }

  #takeWholeLines(text: string): string {
    const all = this.#unfinished + text;
    const end = all.lastIndexOf('\n') + 1;
    const isTooLong = all.length - end > MAX_UNFINISHED_LENGTH;
    this.#unfinished = isTooLong ? '' : all.slice(end);
    return isTooLong ? `${all}\n` : all.slice(0, end);
  }

  #spin(): void {
    this.#frame++;
    this.refresh();
    if (this.#footer || this.#held || this.#midLine) return;
    stderr.write(`${ERASE_LINE}${NO_WRAP}${this.#spinnerLine()}${WRAP}`);
    this.#spinnerShown = true;
  }

  #spinnerLine(): string | undefined {
    if (this.#status === undefined) return undefined;
    const words = safeLine(firstUnits(this.#status, stderr.columns || 80));
    return `${paint('cyan', FRAMES.charAt(this.#frame % FRAMES.length))} ${paint('dim', words)}`;
  }

  #eraseLiveRows(): void {
    if (this.#spinnerShown) stderr.write(ERASE_LINE);
    this.#spinnerShown = false;
    this.#footer?.erase();
    this.refresh();
  }
}

function isSameFile(one: number, other: number): boolean {
  const [first, second] = [fstatSync(one, { bigint: true }), fstatSync(other, { bigint: true })];
  return first.ino !== 0n && first.ino === second.ino && first.dev === second.dev;
}

export const screen = new Screen();
