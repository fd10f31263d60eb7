import { readFile, stat } from 'node:fs/promises';
import { structuredPatch } from 'diff';
import type { AgentContent } from '../../protocol/index.js';
import type { PermissionContext } from '../../session/index.js';
import { realLocation, unnormalizedJoin } from '../../support/paths.js';
import { formatBytes } from '../../support/text.js';
import { paint } from './style.js';
import { fromWorkspace } from './workspace-paths.js';

/** Past this many changed lines the search gives up, since its cost grows with their square. */
const MAX_EDIT_LENGTH = 2000;
const MAX_READ_BYTES = 2 ** 20;

export type Diff = Extract<AgentContent, { type: 'diff' }>;

/** Where the host finds the files that the agent names. */
export type Disk = Pick<PermissionContext, 'cwd' | 'onDisk'>;

/** The lines of a coloured unified diff. `safe` escapes each piece of the agent's text. */
export function diffLines({ path, oldText, newText }: Diff, safe: (text: string) => string): string[] {
  const patch = structuredPatch('', '', oldText ?? '', newText, '', '', { context: 2, maxEditLength: MAX_EDIT_LENGTH });
  const marked = (mark: string, text: string | null): string[] =>
    text ? text.split('\n').map((line) => mark + line) : [];
  const lines = patch?.hunks.flatMap((hunk) => [`@@ line ${hunk.newStart}`, ...hunk.lines]) ?? [
    ...marked('-', oldText),
    ...marked('+', newText),
  ];
  return [
    paint('bold', `${safe(fromWorkspace(path))}${oldText === null ? ' (whole file)' : ''}`),
    ...lines.map((line) => colourDiffLine(safe(line.replace(/\r$/, '')))),
  ];
}

/** Agents give no old text for a file that they overwrite, so this reads it from disk to show what would be lost. */
export async function againstDisk(diff: Diff, { cwd, onDisk }: Disk): Promise<Diff> {
  const path = await realLocation(unnormalizedJoin(cwd, diff.path), onDisk).then(onDisk, () => '');
  const facts = diff.oldText === null ? await stat(path).catch(() => undefined) : undefined;
  if (!facts?.isFile()) return diff;
  const oldText = facts.size <= MAX_READ_BYTES ? await readFile(path, 'utf8').catch(() => undefined) : undefined;
  return { ...diff, oldText: oldText ?? `(${formatBytes(facts.size)} that are not shown)\n` };
}

export function colourDiffLine(line: string): string {
  if (line.startsWith('+')) return paint('green', line);
  if (line.startsWith('-')) return paint('red', line);
  return line.startsWith(' ') ? line : paint('dim', line);
}
