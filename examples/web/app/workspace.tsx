import type { ChatMessage } from 'acp-host/ai-sdk';
import { useEffect, useState } from 'react';
import { API, explain, get, post, type Refusal } from './api.ts';
import { type ChangeSet, Changes } from './changes.tsx';
import { Notice } from './notice.tsx';

const ACTIONS = [
  { action: 'undo', label: 'Undo', done: 'Undone.' },
  { action: 'redo', label: 'Redo', done: 'Redone.' },
  { action: 'apply', label: 'Apply', done: 'Applied to your folder.' },
] as const;

/** An action that is possible has a token, so that a second click cannot reach another turn. */
type Diff = ChangeSet & { undo?: string; redo?: string; apply?: string };

/** Undo, Redo and Apply, between turns. */
export function Workspace({ id, messages, onChange }: { id: string; messages: ChatMessage[]; onChange(): void }) {
  const [diff, setDiff] = useState<Diff>();
  const [isActing, setActing] = useState(false);
  // An action uses up the diff's tokens, so the buttons wait for the next diff.
  const [usedDiff, setUsedDiff] = useState<Diff>();
  const [news, setNews] = useState('');
  const [refusal, setRefusal] = useState<Refusal>();

  useEffect(() => {
    if (isActing || !messages.some(({ parts }) => parts.some(({ type }) => type === 'data-changes'))) return;
    let isLatest = true;
    get<Diff>(`${API}/${id}/diff`).then(
      (fresh) => isLatest && setDiff(fresh),
      (error) => error.code === 'turn_in_progress' || setRefusal(error),
    );
    return () => {
      isLatest = false;
    };
  }, [id, messages, isActing]);

  async function act({ action, done }: (typeof ACTIONS)[number], exclude?: string[]) {
    setActing(true);
    setUsedDiff(diff);
    setNews('');
    setRefusal(undefined);
    await post<{ warnings?: { message: string }[] }>(`${API}/${id}/${action}`, {
      token: diff?.[action],
      exclude,
    }).then(({ warnings = [] }) => setNews([done, ...warnings.map(({ message }) => message)].join(' ')), setRefusal);
    setActing(false);
    onChange();
  }

  return (
    <div className="workspace">
      {diff?.apply && <Changes changes={diff.changes} patch={diff.patch} label="to apply" />}
      {refusal?.code === 'workspace_protected' ? (
        <Notice>
          These files can make a program run, so this page cannot apply them: {refusal.paths?.join(', ')}
          <button type="button" onClick={() => act(ACTIONS[2], refusal.paths)}>
            Apply the rest
          </button>
        </Notice>
      ) : (
        refusal && <Notice>{explain(refusal)}</Notice>
      )}
      {diff && (
        <div className="actions">
          <output>{news}</output>
          {ACTIONS.map(
            (each) =>
              (each.action !== 'apply' || diff.apply) && (
                <button
                  key={each.action}
                  type="button"
                  className={each.action === 'apply' ? 'primary' : undefined}
                  disabled={diff === usedDiff || !diff[each.action]}
                  // The second click of a double click would undo the turn before.
                  onClick={({ detail }) => detail < 2 && act(each)}
                >
                  {each.label}
                </button>
              ),
          )}
        </div>
      )}
    </div>
  );
}
