import { structuredPatch } from 'diff';
import type { AgentContent } from '../../protocol/index.js';
import { paint } from './style.js';

/** Past this many changed lines the search gives up, since its cost grows with their square. */
const MAX_EDIT_LENGTH = 2000;

export type Diff = Extract<AgentContent, { type: 'diff' }>;

/** The lines of a coloured unified diff. `safe` treats each piece of the agent's text. */
export function diffLines({ path, oldText, newText }: Diff, safe: (text: string) => string): string[] {
  const patch = structuredPatch('', '', oldText ?? '', newText, '', '', { context: 2, maxEditLength: MAX_EDIT_LENGTH });
  const marked = (mark: string, text: string | null): string[] =>
    text ? text.split('\n').map((line) => mark + line) : [];
  const lines = patch?.hunks.flatMap((hunk) => [`@@ line ${hunk.newStart}`, ...hunk.lines]) ?? [
    ...marked('-', oldText),
    ...marked('+', newText),
  ];
  return [
    paint('bold', `${safe(path)}${oldText === null ? ' (new)' : ''}`),
    ...lines.map((line) => colour(safe(line.replace(/\r$/, '')))),
  ];
}

function colour(line: string): string {
  if (line.startsWith('+')) return paint('green', line);
  if (line.startsWith('-')) return paint('red', line);
  return line.startsWith(' ') ? line : paint('dim', line);
}
