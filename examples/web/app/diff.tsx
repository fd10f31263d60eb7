import { structuredPatch } from 'diff';
import { memo } from 'react';

const MAX_EDITS = 2000;
const KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'gap', '\\': 'gap' };

export const Diff = memo(({ path, oldText, newText }: { path: string; oldText: string | null; newText: string }) => (
  <figure className="diff">
    <figcaption>{path}</figcaption>
    <pre>
      {linesOf(oldText ?? '', newText).map((line, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: Lines repeat, and never move.
        <span key={index} className={KINDS[line.charAt(0)]}>
          {line.startsWith('@') ? '⋯' : `${line.charAt(0)} ${line.slice(1)}`}
        </span>
      ))}
    </pre>
  </figure>
));

function linesOf(oldText: string, newText: string): string[] {
  const patch = structuredPatch('', '', oldText, newText, '', '', { context: 3, maxEditLength: MAX_EDITS });
  // Comparing two texts that differ this much would freeze the page, so both are shown whole.
  if (!patch) return [...marked('-', oldText), ...marked('+', newText)];
  return patch.hunks.flatMap(({ lines }, index) => (index > 0 ? ['@', ...lines] : lines));
}

function marked(mark: string, text: string): string[] {
  return text ? text.split('\n').map((line) => mark + line) : [];
}
