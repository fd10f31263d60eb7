import stringWidth from 'fast-string-width';
import { wrapAnsi } from 'fast-wrap-ansi';
import { shorten } from '../../support/text.js';
import { printResultLine } from '../commands/run.js';
import { commandFor } from '../copies/way-back.js';
import { showVerification } from '../verify-flags.js';
import { showDenials } from '../view/denials.js';
import { screen } from '../view/screen.js';
import {
  BRIEF_LINE_LENGTH,
  briefLine,
  fitBesideGutter,
  formatTable,
  GUTTER,
  paint,
  safeText,
  warning,
  withGutter,
} from '../view/style.js';
import type { Format } from '../view/turn-view.js';
import type { Contender } from './contender.js';
import { AT_LEAST, COLUMNS, type Figures, figuresOf, NONE, outcomeOf, titleOf, UNKNOWN } from './figures.js';

const SHOWN_ANSWER_LINES = 8;

/** What one contender has to tell once it has ended. Under `--format json`, only what went wrong. */
export function showContender(contender: Contender, format: Format): void {
  const { flags, error } = contender;
  const facts = contender.result ?? contender.turn?.soFar;
  // The table has the number of tries.
  const warnings = facts?.warnings.filter(({ code }) => code !== 'verification_retried') ?? [];
  if (format === 'json' && !error && warnings.length === 0 && !facts?.denials.length) return;
  const model = facts?.model === undefined ? '' : paint('dim', ` (${briefLine(facts.model)})`);
  screen.note(`${paint('bold', titleOf(contender))}${model}: ${outcomeOf(contender)}`);
  if (facts) {
    if (format === 'text') showAnswer(facts.text, flags.verbose);
    for (const { message } of warnings) screen.note(warning(message));
    showDenials(facts, flags.permissions ?? 'deny', false);
    showVerification(facts, flags, 'quiet');
  }
  const isExplained = ['interrupted', 'verification_failed'].includes(contender.failure?.code ?? '');
  if (error && !isExplained) contender.log.explain(error);
  screen.note('');
}

function showAnswer(text: string, isWhole = false): void {
  if (text.trim() === '') return;
  const lines = safeText(text.trim()).split('\n');
  if (!isWhole && lines.length > SHOWN_ANSWER_LINES) screen.note(paint('dim', '… --verbose shows the earlier lines'));
  const shown = (
    isWhole ? lines : lines.slice(-SHOWN_ANSWER_LINES).map((line) => shorten(line, BRIEF_LINE_LENGTH))
  ).join('\n');
  const { isTTY, columns } = process.stderr;
  const room = Math.max(2, (columns || 80) - GUTTER.length);
  // Wrapping at words is too slow for an answer of any length.
  const wrapped = (): string =>
    isWhole ? fitBesideGutter(shown) : wrapAnsi(shown.replaceAll('\t', '  '), room, { hard: true, trim: false });
  screen.note(withGutter(isTTY ? wrapped() : shown));
}

export function showSummary(contenders: readonly Contender[], project: string, format: Format): void {
  if (format === 'json') {
    for (const contender of contenders) {
      const { number, name, turn, toolCalls, lines } = contender;
      printResultLine(contender, contender.failure, {
        contender: number,
        agent: name,
        ...(turn && { toolCalls, lines }),
      });
    }
    return;
  }
  const rows = contenders.map(figuresOf);
  screen.print(layOut(rows, (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY));
  const cells = rows.flatMap(({ agent: _name, ...figures }) => Object.values(figures));
  const legend = [
    cells.includes(UNKNOWN) && `${UNKNOWN} not reported`,
    cells.some((cell) => cell.startsWith(AT_LEAST)) && `${AT_LEAST} may be only a part`,
  ].filter(Boolean);
  if (legend.length > 0) screen.note(paint('dim', legend.join('   ')));
  if (rows.every(({ workspace }) => workspace === NONE)) return void screen.note('\nNo agent left any changes.');
  screen.note('\nNothing is applied yet. With the ID of a workspace:');
  for (const verb of ['diff', 'apply', 'discard']) screen.note(`  ${commandFor(verb, 'ID', project, [])}`);
}

/** A table if that fits, and otherwise a few lines for each contender. */
function layOut(rows: readonly Figures[], width: number): string {
  const heading = COLUMNS.map((column) => column.toUpperCase());
  const table = formatTable([heading, ...rows.map((row) => COLUMNS.map((column) => row[column]))]);
  const lines = table.trimEnd().split('\n');
  if (lines.some((line) => stringWidth(line) > width)) return rows.map((row) => asBlock(row, width)).join('');
  return lines
    .map((line, index) => `${index === 0 ? paint('bold', line, process.stdout) : coloured(line, rows[index - 1])}\n`)
    .join('');
}

function asBlock(row: Figures, width: number): string {
  const labelled = (...columns: (keyof Figures)[]): string =>
    columns.flatMap((column) => (row[column] === NONE ? [] : `${column} ${row[column]}`)).join(' · ');
  const details = [
    labelled('check', 'workspace'),
    labelled('files', 'lines', 'tools'),
    labelled('time', 'tokens', 'cost'),
  ]
    .filter(Boolean)
    .flatMap((line) => wrapAnsi(line, Math.max(2, width - 2), { hard: true }).split('\n'));
  return [coloured(`${row.agent}  ${row.outcome}`, row), ...details.map((line) => `  ${line}`), ''].join('\n');
}

function coloured(line: string, row: Figures | undefined): string {
  if (!row) return line;
  const painted = paint(row.outcome === 'succeeded' ? 'green' : 'red', row.outcome, process.stdout);
  return row.agent + line.slice(row.agent.length).replace(row.outcome, painted);
}
