import type { TurnResult } from '../../session/index.js';
import { colourDiffLine } from './diff.js';
import { screen } from './screen.js';
import { briefLine, paint, withGutter } from './style.js';

const MAX_SHOWN_LINES = 2000;

export type Changes = Pick<TurnResult, 'changes' | 'patch'>;

export function countFiles(count: number): string {
  return `${count} ${count === 1 ? 'file' : 'files'}`;
}

/** `leftOut` names the files of the patch that are not to be shown. */
export function linesOf({ changes = [], patch = '' }: Changes, leftOut?: ReadonlySet<string>): string[] {
  const names = changes
    .slice(0, MAX_SHOWN_LINES + 1)
    .map(({ changeKind, previousPath, path }) =>
      briefLine(`${changeKind} ${previousPath ? `${previousPath} → ` : ''}${path}`),
    );
  return [...names, ...patchLines(patch, leftOut)];
}

export function showLines(heading: string, lines: readonly string[], most = MAX_SHOWN_LINES): void {
  screen.note(paint('bold', heading));
  screen.note(withGutter(lines.slice(0, most).join('\n')));
  if (lines.length > most) screen.note(`… cut short after ${most} lines`);
}

/** Each file's name and hunks, without git's other headers and its encoding of binary files. */
function patchLines(patch: string, leftOut: ReadonlySet<string> | undefined): string[] {
  const lines: string[] = [];
  let isInHunk = false;
  let isShown = true;
  for (const [line] of patch.matchAll(/[^\n]+/g)) {
    if (lines.length > MAX_SHOWN_LINES) break;
    if (line.startsWith('diff --git ')) {
      isInHunk = false;
      const name = unquoted(line.replace(/^diff --git .*? ("?)b\//, '$1'));
      isShown = !leftOut?.has(name);
      if (isShown) lines.push('', paint('bold', briefLine(name)));
    } else if (line.startsWith('@@ ')) isInHunk = true;
    if (!isShown) continue;
    if (isInHunk) lines.push(colourDiffLine(briefLine(line.replace(/\r$/, '').replaceAll('\t', '  '))));
    else if (/^(GIT binary|old mode|new mode)/.test(line)) lines.push(paint('dim', briefLine(line)));
  }
  return lines;
}

/** Git puts an unusual name in quotes, with each byte past ASCII in octal. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  const decode = (run: string): string =>
    Buffer.from(
      run
        .split('\\')
        .slice(1)
        .map((octal) => Number.parseInt(octal, 8)),
    ).toString();
  return name.slice(1, -1).replace(/\\(["\\])|(?:\\[0-7]{3})+/g, (run, escaped) => escaped ?? decode(run));
}
