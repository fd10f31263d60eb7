import { readFileSync, statSync } from 'node:fs';
import { parsePatch, structuredPatch } from 'diff';
import type { AgentContent } from '../../protocol/index.js';
import type { PermissionContext } from '../../session/index.js';
import { realLocation, unnormalizedJoin } from '../../support/paths.js';
import { formatBytes } from '../../support/text.js';
import { paint } from './style.js';
import { fromWorkspace, localPathOf } from './workspace-paths.js';

/** Past this many changed lines the search gives up, since its cost grows with their square. */
const MAX_EDIT_LENGTH = 2000;
const MAX_READ_BYTES = 2 ** 20;

export type Diff = Extract<AgentContent, { type: 'diff' }> & {
  /** The texts are only a part of the file, whose place is not known. */
  readonly isExcerpt?: boolean;
};

/** Where the host finds the files that the agent names. */
export type Disk = Pick<PermissionContext, 'cwd' | 'onDisk'>;

/** The lines of a coloured unified diff. `safe` escapes each piece of the agent's text. */
export function diffLines(diff: Diff, safe: (text: string) => string): string[] {
  const { path, oldText, newText, isExcerpt } = diff;
  const marked = (mark: string, text: string | null): string[] =>
    text ? text.split('\n').map((line) => mark + line) : [];
  const lines = hunksOf(diff)?.flatMap((hunk) => [isExcerpt ? '@@' : `@@ line ${hunk.newStart}`, ...hunk.lines]) ?? [
    ...marked('-', oldText),
    ...marked('+', newText),
  ];
  return [
    paint('bold', `${safe(fromWorkspace(path))}${oldText === null ? ' (whole file)' : ''}`),
    ...lines.map((line) => colourDiffLine(safe(line.replace(/\r$/, '')))),
  ];
}

function hunksOf({ oldText, newText }: Diff): { newStart: number; lines: string[] }[] | undefined {
  // If neither text ends its last line, that is no part of the change.
  const end = oldText && newText && !oldText.endsWith('\n') && !newText.endsWith('\n') ? '\n' : '';
  const options = { context: 2, maxEditLength: MAX_EDIT_LENGTH };
  return structuredPatch('', '', (oldText ?? '') + end, newText + end, '', '', options)?.hunks;
}

/**
 * An edit that is yet to be made, as a change of the whole file. Agents give no old text for a file that they overwrite,
 * and some give only the words that they replace.
 */
export async function againstDisk(diff: Diff, { cwd, onDisk }: Disk): Promise<Diff> {
  const file = readSmallFile(await realLocation(unnormalizedJoin(cwd, diff.path), onDisk).then(onDisk, () => ''));
  if (!file) return diff;
  if (diff.oldText !== null) return placeIn(file.text, diff, diff.oldText);
  return { ...diff, oldText: file.text ?? `(${formatBytes(file.size)} that are not shown)\n` };
}

/** The same for an edit that has been made. */
export function afterEdit(diff: Diff): Diff {
  const file = diff.oldText === null ? undefined : readSmallFile(localPathOf(diff.path) ?? '');
  return file ? placeIn(file.text, diff, diff.newText) : diff;
}

/** Adds the rest of the file around both texts, if `present`, which is one of them, stands in it just once. */
function placeIn(file: string | undefined, diff: Diff, present: string): Diff {
  if (file === present) return diff;
  const at = file?.indexOf(present) ?? -1;
  if (file === undefined || at < 0 || file.includes(present, at + 1)) return { ...diff, isExcerpt: true };
  const [before, after] = [file.slice(0, at), file.slice(at + present.length)];
  return { ...diff, oldText: before + diff.oldText + after, newText: before + diff.newText + after };
}

function readSmallFile(path: string): { size: number; text?: string } | undefined {
  let size: number | undefined;
  try {
    const facts = statSync(path);
    if (!facts.isFile()) return undefined;
    size = facts.size;
    return { size, text: size <= MAX_READ_BYTES ? readFileSync(path, 'utf8') : undefined };
  } catch {
    return size === undefined ? undefined : { size };
  }
}

/** Whether a text is a patch of this one file with the same changed lines. OpenCode's leaves out their indentation. */
export function isPatchOf(diff: Diff, text: string): boolean {
  const changed = (hunks: readonly { lines: string[] }[] = []): string =>
    hunks
      .flatMap(({ lines }) => lines.filter((line) => /^[+-]/.test(line)))
      .map((line) => line.charAt(0) + line.slice(1).trim())
      .join('\n');
  if (!text.startsWith(`Index: ${diff.path}\n`)) return false;
  try {
    const [patch, ...others] = parsePatch(text);
    const isOfFile = others.length === 0 && patch?.oldFileName === diff.path && patch.newFileName === diff.path;
    return isOfFile && changed(patch.hunks) === changed(hunksOf(diff));
  } catch {
    return false;
  }
}

export function colourDiffLine(line: string): string {
  if (line.startsWith('+')) return paint('green', line);
  if (line.startsWith('-')) return paint('red', line);
  return line.startsWith(' ') ? line : paint('dim', line);
}
