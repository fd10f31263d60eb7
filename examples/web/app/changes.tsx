import type { ChatMessage } from 'acp-host/ai-sdk';
import { parsePatch } from 'diff';
import { memo } from 'react';
import { Lines, linesIn } from './diff.tsx';

const MOST_UNFOLDED = 3;

export type ChangeSet = Extract<ChatMessage['parts'][number], { type: 'data-changes' }>['data'];

/** Changed files, each with its diff. A list of the whole chat's changes has a `label`, and starts folded. */
export const Changes = memo(({ changes, patch = '', omitted = 0, undone, label }: ChangeSet & { label?: string }) => {
  const count = changes.length + omitted;
  const title = `${count} ${count === 1 ? 'file' : 'files'} ${label ?? 'changed'}`;
  const patches = Map.groupBy(parsePatch(patch), ({ oldFileName, newFileName }) =>
    (newFileName === '/dev/null' ? oldFileName : newFileName)?.replace(/^[ab]\//, ''),
  );
  return (
    <section className="tool changes" aria-label={title} data-undone={undone}>
      <details open={!label}>
        <summary>
          <span className="title">{title}</span>
          <span className="status">{undone ? 'Undone' : label && 'Review'}</span>
        </summary>
        {changes.map(({ path, changeKind, previousPath }) => {
          const lines = patches.get(path)?.flatMap(linesIn) ?? [];
          return (
            <details key={path} className="diff" open={count <= MOST_UNFOLDED && !undone}>
              <summary>
                {previousPath && `${previousPath} → `}
                {path} <span className="status">{changeKind}</span>
              </summary>
              {lines.length > 0 ? <Lines lines={lines} /> : <p className="aside">There are no lines to show.</p>}
            </details>
          );
        })}
        {omitted > 0 && <pre>{omitted} more are not listed.</pre>}
      </details>
    </section>
  );
});
