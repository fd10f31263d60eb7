import { isAbsolute, normalize, relative, sep } from 'node:path';
import type { AgentContent, AgentFileChange } from '../../protocol/items.js';

export type Diff = Extract<AgentContent, { type: 'diff' }>;

/** Lists the files that diffs name, from their text alone: the disk is not looked at. */
export function describeChanges(
  diffs: readonly Diff[],
  workingDirectory: string,
): { changes: AgentFileChange[]; truncated?: true } {
  const kinds = new Map<string, AgentFileChange['changeKind']>();
  let outside = false;
  for (const diff of diffs) {
    const path = displayPath(diff.path, workingDirectory);
    if (path === undefined) outside = true;
    else if (!kinds.has(path)) kinds.set(path, diff.oldText === null ? 'created' : 'modified');
  }
  const changes = [...kinds]
    .map(([path, changeKind]) => ({ path, changeKind }))
    // UTF-8 bytes sort as code points do, which UTF-16 strings do not.
    .sort((one, other) => Buffer.compare(Buffer.from(one.path), Buffer.from(other.path)));
  return outside ? { changes, truncated: true } : { changes };
}

/** The text before and after, whole. Finding the lines that differ could take quadratic time. */
export function formatDiff({ path, oldText, newText }: Diff): string {
  return `--- ${oldText === null ? '/dev/null' : path}\n+++ ${path}\n${marked('-', oldText)}${marked('+', newText)}`;
}

function marked(mark: string, text: string | null): string {
  if (!text) return '';
  // Done at once, this would hold an object for every line, at many times the memory of the text.
  const lines = text.replace(/\n$/, '').replace(/.{1,16384}/gs, (block) => block.split('\n').join(`\n${mark}`));
  return `${mark}${lines}\n`;
}

function displayPath(path: string, workingDirectory: string): string | undefined {
  if (!isAbsolute(path) || normalize(path) !== path) return undefined;
  const inside = relative(workingDirectory, path);
  const segments = inside.split(sep);
  return inside === '' || segments[0] === '..' || isAbsolute(inside) ? undefined : segments.join('/');
}
