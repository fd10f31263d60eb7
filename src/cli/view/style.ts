import { stripVTControlCharacters, styleText } from 'node:util';
import { escapeControls } from '../../support/text.js';

const GUTTER = '  │ ';
// biome-ignore lint/suspicious/noControlCharactersInRegex: our own colours take no room.
const COLOUR_OR_CHARACTER = /\x1b\[\d+m|./gu;
/** Characters that are invisible, or that look like a space but do not separate words in a shell. */
const INVISIBLE = /[\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]|(?! )\p{Zs}/gu;

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Colours for stderr, where Node decides by the terminal and `NO_COLOR`. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stderr): string {
  return styleText(style, text, { stream });
}

export function warning(message: string): string {
  return `${paint('yellow', 'Warning:')} ${safeLine(message)}`;
}

/** Untrusted text as one line that cannot act on the terminal. */
export function safeLine(text: string): string {
  return escapeControls(text.replace(/\r?\n/g, ' '));
}

/** Untrusted text with its lines and tabs, and every other control character spelled out. */
export function safeText(text: string): string {
  return escapeControls(text.replaceAll('\r\n', '\n'), '\n\t');
}

/** A program's output, less the colours and progress bars that it meant for a terminal. */
export function safeOutput(text: string): string {
  return safeText(stripVTControlCharacters(text).replace(/\r(?!\n)/g, '\n'));
}

/** Makes text fit to approve: invisible characters are spelled out, and padding cannot push a part out of sight. */
export function revealed(text: string): string {
  return escapeControls(text, '\n\t')
    .replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)
    .replace(/\s+/g, (run) => (run.length > 120 || run.split('\n').length > 4 ? ` [${run.length} blanks] ` : run));
}

/** Marks each line as the agent's, so that none can pass for one of ours. */
export function withGutter(text: string): string {
  const gutter = paint('dim', GUTTER);
  return gutter + text.replaceAll('\n', `\n${gutter}`);
}

/**
 * Wraps long lines, because rows that the terminal wraps would have no gutter. Terminals differ on which characters are
 * wide, so all non-ASCII ones count as wide. The wrapping libraries take quadratic time on a long line of those.
 */
export function fitBesideGutter(text: string): string {
  const room = Math.max(2, (process.stderr.columns || 80) - GUTTER.length);
  const fit = (line: string): string => {
    let used = 0;
    return line.replace(COLOUR_OR_CHARACTER, (piece) => {
      const width = piece.startsWith('\x1b') ? 0 : piece === '\t' ? 8 : piece > '~' ? 2 : 1;
      used += width;
      if (used <= room) return piece;
      used = width;
      return `\n${piece}`;
    });
  };
  return text.split('\n').map(fit).join('\n');
}

/** JSON leaves some control characters unescaped. Escaping them keeps the value, and protects the terminal. */
export function jsonLine(value: unknown): string {
  return `${escapeControls(JSON.stringify(value))}\n`;
}

export function formatTable(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(safeLine));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return cells
    .map(
      (row) =>
        `${row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join('  ')
          .trimEnd()}\n`,
    )
    .join('');
}
