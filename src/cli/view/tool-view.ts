import type { AgentToolItem } from '../../protocol/index.js';
import { shorten } from '../../support/text.js';
import { afterEdit, type Diff, diffLines } from './diff.js';
import { screen } from './screen.js';
import { BRIEF_LINE_LENGTH, briefLine, paint, safeLine, safeOutput, withGutter } from './style.js';
import { fromWorkspace, withShortPaths } from './workspace-paths.js';

const VERBS: Readonly<Record<string, string>> = { read: 'Read ', edit: 'Edit ' };
const BRIEF_LINES = 40;
/** Colour codes are removed after a line is first cut, so that cut leaves room for them. */
const MAX_RAW_LINE_LENGTH = 16 * BRIEF_LINE_LENGTH;
/** Comparing two texts takes memory for each of their lines, however few have changed. */
const MAX_COMPARED_LINES = 100_000;
const MAX_PENDING_LENGTH = 2 ** 16;

/** The unfinished calls whose diff a dialog has shown, so that it is not printed again. Each is a prefix and an ID. */
export const previewedItems = new Set<string>();

export function prefixOf(delegate: string | undefined): string {
  return delegate === undefined ? '' : `[${delegate}] `;
}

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
  /** The latest answer to its approvals was no. */
  isDenied = false;

  constructor(options: ToolViewOptions) {
    this.#options = options;
  }

  get title(): string {
    return this.#title;
  }

  update({ title, details, status }: AgentToolItem): void {
    const words = withShortPaths(title ?? details.toolName ?? 'Tool');
    // OpenCode's title is only the file's name.
    const isPath = details.locations.some(({ path }) => fromWorkspace(path) === words);
    const verb = isPath ? (VERBS[details.toolKind] ?? '') : '';
    this.#title = this.#options.prefix + briefLine(details.commandSummary ?? verb + words);
    // With no spinner, a log would show nothing during a long command.
    if (status === 'in_progress' && details.commandSummary && !process.stderr.isTTY) this.#announce();
  }

  output(text: string): void {
    this.#pending += text;
    // Claude's note of a denial comes as output. Any other is shown when the call ends.
    if (this.isDenied && this.#pending.length <= MAX_PENDING_LENGTH) return;
    const end = this.#pending.length > MAX_PENDING_LENGTH ? this.#pending.length : this.#pending.lastIndexOf('\n') + 1;
    if (end === 0) return;
    this.#showOutput(this.#pending.slice(0, end));
    this.#pending = this.#pending.slice(end);
  }

  finish(item: AgentToolItem): void {
    const { status, details } = item;
    this.update(item);
    const wasPreviewed = previewedItems.delete(this.#options.prefix + item.itemId);
    // Agents report a denied call as failed. One that completed all the same is shown as it is.
    const wasDenied = this.isDenied && status !== 'completed' && details.exitCode === undefined;
    if (!wasDenied || this.#options.verbose) this.#showOutput(this.#pending);
    const streamed = this.#lines > 0;
    const showsText = this.#options.verbose || (!wasDenied && (details.toolKind === 'execute' || status === 'failed'));
    for (const part of details.content) {
      if (part.type === 'diff' && status === 'completed' && !wasPreviewed) this.#showDiff(part);
      else if (part.type === 'text' && showsText && !streamed) this.#showOutput(part.text);
    }
    if (!this.#options.verbose && this.#lines > BRIEF_LINES) {
      screen.note(withGutter(paint('dim', `… ${this.#lines - BRIEF_LINES} more lines; --verbose shows them`)));
    }
    if (wasDenied) {
      screen.note(`${toolMark('canceled')} ${this.#title}${paint('dim', ' (denied)')}`);
      return;
    }
    const facts = [
      status !== 'completed' && (status === 'unknown' ? 'no result reported' : status),
      details.exitCode && `exit ${details.exitCode}`,
    ].filter(Boolean);
    const mark = toolMark(status, details.exitCode);
    screen.note(`${mark} ${this.#title}${facts.length > 0 ? paint('dim', ` (${facts.join(', ')})`) : ''}`);
  }

  #announce(): void {
    if (!this.#announced) screen.note(`${paint('cyan', '●')} ${this.#title}`);
    this.#announced = true;
  }

  #showOutput(text: string): void {
    if (text === '') return;
    if (this.#options.verbose) {
      this.#show([safeOutput(text).replace(/\n$/, '')]);
      return;
    }
    const { first, count } = splitLines(text, BRIEF_LINES - this.#lines);
    this.#show(
      first.map((line) => shorten(safeOutput(shorten(line, MAX_RAW_LINE_LENGTH)), BRIEF_LINE_LENGTH)),
      count,
    );
  }

  #showDiff(diff: Diff): void {
    const { verbose } = this.#options;
    const count = splitLines(diff.oldText ?? '', 0).count + splitLines(diff.newText, 0).count;
    if (verbose || count <= MAX_COMPARED_LINES) this.#show(diffLines(afterEdit(diff), verbose ? safeLine : briefLine));
    else
      this.#show([
        paint('bold', briefLine(fromWorkspace(diff.path))),
        paint('dim', 'Too long to compare; --verbose shows it'),
      ]);
  }

  #show(lines: readonly string[], count = lines.length): void {
    const shown = this.#options.verbose ? lines : lines.slice(0, Math.max(0, BRIEF_LINES - this.#lines));
    this.#lines += count;
    this.#announce();
    if (shown.length > 0) screen.note(withGutter(shown.join('\n')));
  }
}

export function toolMark(status: AgentToolItem['status'], exitCode?: number, stream?: NodeJS.WriteStream): string {
  if (status === 'failed' || exitCode) return paint('red', '✗', stream);
  return status === 'completed' ? paint('green', '✓', stream) : paint('yellow', '-', stream);
}

/** Counts all the lines, but makes strings of only the first `wanted`. */
function splitLines(text: string, wanted: number): { first: string[]; count: number } {
  const lineEnd = /\r\n?|\n/g;
  const first: string[] = [];
  let count = 0;
  for (let start = 0; start < text.length; count++) {
    const next = lineEnd.test(text) ? lineEnd.lastIndex : text.length;
    if (count < wanted) first.push(text.slice(start, next).replace(/\r?\n?$/, ''));
    start = next;
  }
  return { first, count };
}
