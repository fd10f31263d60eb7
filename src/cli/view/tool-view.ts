import type { AgentToolItem } from '../../protocol/index.js';
import { diffLines } from './diff.js';
import { screen } from './screen.js';
import { paint, safeLine, safeOutput, withGutter } from './style.js';

const BRIEF_LINES = 40;
const BRIEF_LINE_LENGTH = 500;
const MAX_PENDING_LENGTH = 2 ** 16;

export interface ToolViewOptions {
  readonly verbose: boolean;
  /** Put before each title, to tell whose tool it is. */
  readonly prefix: string;
}

/** Shows one tool call: its output as it comes, then how it ended. */
export class ToolView {
  readonly #options: ToolViewOptions;
  #title = '';
  #announced = false;
  #pending = '';
  #lines = 0;
  /** The person has seen its diff in a dialog. */
  previewed = false;

  constructor(options: ToolViewOptions) {
    this.#options = options;
  }

  get title(): string {
    return this.#title;
  }

  update({ title, details, status }: AgentToolItem): void {
    this.#title =
      this.#options.prefix +
      safeLine((details.commandSummary ?? title ?? details.toolName ?? 'Tool').slice(0, BRIEF_LINE_LENGTH));
    // With no spinner, a log would show nothing during a long command.
    if (status === 'in_progress' && details.commandSummary && !process.stderr.isTTY) this.#announce();
  }

  output(text: string): void {
    this.#pending += text;
    const end = this.#pending.length > MAX_PENDING_LENGTH ? this.#pending.length : this.#pending.lastIndexOf('\n') + 1;
    if (end === 0) return;
    this.#showOutput(this.#pending.slice(0, end));
    this.#pending = this.#pending.slice(end);
  }

  finish(item: AgentToolItem): void {
    const { status, details } = item;
    this.update(item);
    this.#showOutput(this.#pending);
    const streamed = this.#lines > 0;
    const showsText = this.#options.verbose || details.toolKind === 'execute' || status === 'failed';
    for (const part of details.content) {
      if (part.type === 'diff' && status === 'completed' && !this.previewed) this.#show(diffLines(part, safeLine));
      else if (part.type === 'text' && showsText && !streamed) this.#showOutput(part.text);
    }
    if (!this.#options.verbose && this.#lines > BRIEF_LINES) {
      screen.note(withGutter(paint('dim', `… ${this.#lines - BRIEF_LINES} more lines; --verbose shows them`)));
    }
    const facts = [
      status !== 'completed' && (status === 'unknown' ? 'no result reported' : status),
      details.exitCode && `exit ${details.exitCode}`,
    ].filter(Boolean);
    const mark =
      status === 'completed' ? paint('green', '✓') : status === 'failed' ? paint('red', '✗') : paint('yellow', '-');
    screen.note(`${mark} ${this.#title}${facts.length > 0 ? paint('dim', ` (${facts.join(', ')})`) : ''}`);
  }

  #announce(): void {
    if (!this.#announced) screen.note(`${paint('cyan', '●')} ${this.#title}`);
    this.#announced = true;
  }

  #showOutput(text: string): void {
    if (text === '') return;
    const lines = safeOutput(text).replace(/\n$/, '').split('\n');
    const shorten = (line: string): string =>
      line.length > BRIEF_LINE_LENGTH ? `${line.slice(0, BRIEF_LINE_LENGTH)}…` : line;
    this.#show(this.#options.verbose ? lines : lines.map(shorten));
  }

  #show(lines: readonly string[]): void {
    const shown = this.#options.verbose ? lines : lines.slice(0, Math.max(0, BRIEF_LINES - this.#lines));
    this.#lines += lines.length;
    this.#announce();
    if (shown.length > 0) screen.note(withGutter(shown.join('\n')));
  }
}
