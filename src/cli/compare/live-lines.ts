import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { stopSignal } from '../interrupts.js';
import type { Footer } from '../view/footer.js';
import { FRAME_MS, FRAMES, screen } from '../view/screen.js';
import { briefLine, paint } from '../view/style.js';
import type { Format } from '../view/turn-view.js';
import type { Contender } from './contender.js';
import { formatDuration, outcomeOf, titleOf } from './figures.js';

/** One line for each contender, at the bottom of the terminal. */
export class LiveLines implements Footer {
  readonly #contenders: readonly Contender[];
  readonly #isLogged: boolean;
  readonly #timer: NodeJS.Timeout | undefined;
  /** The width of each row on the screen. */
  #drawn: number[] = [];

  constructor(contenders: readonly Contender[], format: Format) {
    this.#contenders = contenders;
    this.#isLogged = format === 'text' && !screen.canRedraw;
    if (format !== 'text' || !screen.canRedraw) return;
    screen.footer = this;
    this.#timer = setInterval(() => screen.refresh(), FRAME_MS).unref();
  }

  /** A log gets a line in place of the live one. */
  announce(contender: Contender): void {
    if (this.#isLogged) screen.note(`${titleOf(contender)} starts.`);
  }

  draw(): void {
    const { columns, rows: height } = process.stderr;
    const room = Math.max(1, (height || 24) - 2);
    const all = this.#contenders;
    const shown = all.length <= room ? all : all.filter(({ stage }) => stage !== 'ended').slice(0, room);
    const titleWidth = Math.max(...all.map((contender) => titleOf(contender).length));
    const cut = { hard: true, trim: false, wordWrap: false };
    const rows = shown.map((contender) => {
      const [mark, words] = describe(contender);
      const line = `${titleOf(contender).padEnd(titleWidth)}  ${words}`;
      const [start, rest] = wrapAnsi(line, Math.max(2, (columns || 80) - 4), cut).split('\n');
      return `${mark} ${start}${rest ? '…' : ''}`;
    });
    process.stderr.write(`${this.#erasure()}${rows.map((row) => `${row}\n`).join('')}`);
    this.#drawn = rows.map((row) => stringWidth(row));
  }

  erase(): void {
    if (this.#drawn.length > 0) process.stderr.write(this.#erasure());
    this.#drawn = [];
  }

  close(): void {
    clearInterval(this.#timer);
    screen.footer = undefined;
  }

  // A comparison opens no dialog, and reads no keys.
  async release(): Promise<void> {}
  keep(): void {}
  resume(): void {}

  /** A terminal that has become narrower has wrapped the rows again. */
  #erasure(): string {
    const columns = process.stderr.columns || 80;
    const up = this.#drawn.reduce((sum, width) => sum + Math.ceil(width / columns), 0);
    return up > 0 ? `\r\x1b[${up}A\x1b[J` : '';
  }
}

function describe(contender: Contender): [mark: string, words: string] {
  const { stage, turn, toolCalls, activity } = contender;
  if (stage === 'waiting') return [paint('dim', '·'), 'waiting'];
  if (stage === 'ended') return [contender.failure ? paint('red', '✗') : paint('green', '✓'), outcomeOf(contender)];
  const spinner = paint('cyan', FRAMES.charAt(Math.floor(performance.now() / FRAME_MS) % FRAMES.length));
  if (stopSignal.aborted) return [spinner, 'stopping'];
  if (stage !== 'working' || !turn) return [spinner, stage];
  const { durationMs, verification } = turn.soFar;
  const words = [
    formatDuration(durationMs),
    toolCalls > 0 && `${toolCalls} ${toolCalls === 1 ? 'tool' : 'tools'}`,
    verification && verification.exitCode !== 0 && `try ${verification.attempts + 1}`,
    briefLine(activity ?? 'working'),
  ];
  return [spinner, words.filter(Boolean).join(' · ')];
}
