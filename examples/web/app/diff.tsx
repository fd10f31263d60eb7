import { type StructuredPatch, structuredPatch } from 'diff';
import { memo } from 'react';

const MAX_EDITS = 2000;
const KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'gap', '\\': 'gap' };

export const Diff = memo(({ path, oldText, newText }: { path: string; oldText: string | null; newText: string }) => (
  <figure className="diff">
    <figcaption>{path}</figcaption>
    <Lines lines={linesOf(oldText ?? '', newText)} />
  </figure>
));

export function Lines({ lines }: { lines: string[] }) {
  return (
    <pre>
      {lines.map((line, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: Lines repeat, and never move.
        <span key={index} className={KINDS[line.charAt(0)]}>
          {line.startsWith('@') ? '⋯' : `${line.charAt(0)} ${line.slice(1)}`}
        </span>
      ))}
    </pre>
  );
}

export function linesIn({ hunks }: StructuredPatch): string[] {
  return hunks.flatMap(({ lines }, index) => (index > 0 ? ['@', ...lines] : lines));
}

function linesOf(oldText: string, newText: string): string[] {
  const patch = structuredPatch('', '', oldText, newText, '', '', { context: 3, maxEditLength: MAX_EDITS });
  // Comparing two texts that differ this much would freeze the page, so both are shown whole.
  if (!patch) return [...marked('-', oldText), ...marked('+', newText)];
  return linesIn(patch);
}

function marked(mark: string, text: string): string[] {
  return text ? text.split('\n').map((line) => mark + line) : [];
}
