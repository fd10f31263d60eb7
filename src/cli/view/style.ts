import { stripVTControlCharacters, styleText } from 'node:util';
import { escapeControls, shorten } from '../../support/text.js';

export const BRIEF_LINE_LENGTH = 500;
export const GUTTER = '  │ ';
// biome-ignore lint/suspicious/noControlCharactersInRegex: our own colours take no room.
const COLOUR_OR_CHARACTER = /\x1b\[\d+m|./gu;
/** Characters that are invisible, or that look like a space but do not separate words in a shell. */
const INVISIBLE = /[\p{Cf}\p{Default_Ignorable_Code_Point}\u2800]|(?! )\p{Zs}/gu;
/** Marks, embeddings and isolates, which right-to-left text needs, and Unicode's line breaks. Overrides are not here. */
const ORDINARY_IN_PROSE = '\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069\u2028\u2029';
/** `JSON.stringify` escapes only a surrogate that has no partner. An escaped backslash is matched to step over it. */
const BACKSLASH_OR_HALF_CHARACTER = /\\\\|\\ud[89a-f][0-9a-f]{2}/g;

type Style = 'bold' | 'italic' | 'strikethrough' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

let paintsAlways = false;

/** Colours for stderr, where Node decides by the terminal and `NO_COLOR`. */
export function paint(style: Style, text: string, stream: NodeJS.WriteStream = process.stderr): string {
  return styleText(style, text, { stream, validateStream: !paintsAlways });
}

/** For a process whose words are shown by others, which pass them through `inOwnColours`. */
export function paintAlways(): void {
  paintsAlways = true;
}

/** Takes the colours out of text that is already safe, unless stderr shows colours. */
export function inOwnColours(text: string): string {
  return paint('red', '.') === '.' ? stripVTControlCharacters(text) : text;
}

export function warning(message: string): string {
  return `${paint('yellow', 'Warning:')} ${safeLine(message)}`;
}

/** Untrusted text as one line that cannot act on the terminal. */
export function safeLine(text: string): string {
  return escapeControls(text.replace(/\r?\n/g, ' '));
}

/** Like `safeLine`, but cut if it is long. Never use it in an approval. */
export function briefLine(text: string): string {
  return safeLine(shorten(text, BRIEF_LINE_LENGTH));
}

/** Untrusted text with its lines and tabs, and every other control character spelled out. */
export function safeText(text: string): string {
  return escapeControls(text.replaceAll('\r\n', '\n'), '\n\t');
}

/** An answer that goes to a file or a program. It may yet be shown on a terminal, so control characters are spelled out. */
export function safeProse(text: string): string {
  return escapeControls(text.replaceAll('\r\n', '\n'), `\n\t${ORDINARY_IN_PROSE}`);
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
export function withGutter(text: string, stream?: NodeJS.WriteStream): string {
  const gutter = paint('dim', GUTTER, stream);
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
  // Half a character, as in a title that the agent cut, stops readers such as jq.
  const json = JSON.stringify(value).replace(BACKSLASH_OR_HALF_CHARACTER, (found) =>
    found.length > 2 ? '\ufffd' : found,
  );
  return `${escapeControls(json)}\n`;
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

export function describePlace({ cwd, location }: { readonly cwd: string; readonly location?: string }): string {
  return location === undefined ? cwd : `${cwd} at ${location}`;
}
