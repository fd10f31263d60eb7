import type { ChatMessage } from 'acp-host/ai-sdk';
import type { ChatAddToolApproveResponseFunction } from 'ai';
import { useEffect, useState } from 'react';

/** The next approval's buttons appear where the last one's were, so a double click would answer it unseen. */
const READING_MS = 700;

interface Props {
  approval: Extract<ChatMessage['parts'][number], { state: 'approval-requested' }>['approval'];
  onAnswer: ChatAddToolApproveResponseFunction;
}

export function Question({ approval: { id, descriptor }, onAnswer }: Props) {
  const { options, description, delegate, earlier, incomplete } = descriptor;
  const [isReadable, setReadable] = useState(false);
  useEffect(() => {
    const timer = setTimeout(setReadable, READING_MS, true);
    return () => clearTimeout(timer);
  }, []);

  function answer(approved: boolean, reason?: string) {
    onAnswer({ id, approved, reason });
    // The button is about to go, and the keyboard's place with it.
    document.getElementById('message')?.focus();
  }

  return (
    <>
      {earlier && (
        <details className="arguments">
          <summary>What the agent said of this call before</summary>
          <pre>{JSON.stringify(earlier, null, 2)}</pre>
        </details>
      )}
      {incomplete && <p className="notice bad">Part of this request was lost, so it may do more than is shown.</p>}
      <div className="actions">
        <output>
          {delegate && `${delegate} asks: `}
          {description ?? 'Allow this once?'}
        </output>
        <button type="button" disabled={!isReadable} onClick={() => answer(false)}>
          Deny
        </button>
        {options.map(({ optionId, label }) => (
          <button
            key={optionId}
            type="button"
            className="primary"
            disabled={!isReadable}
            onClick={() => answer(true, optionId)}
          >
            {options.length > 1 ? label : 'Approve'}
          </button>
        ))}
      </div>
    </>
  );
}
