import type { ChatMessage } from 'acp-host/ai-sdk';
import { convertFileListToFileUIParts } from 'ai';
import { type KeyboardEvent, useEffect, useRef } from 'react';
import { explain } from './api.ts';
import { type ChangeDraft, type Draft, EMPTY, isBlank, restored } from './drafts.ts';
import { Notice } from './notice.tsx';

const PLACEHOLDERS = {
  idle: 'Message the agent',
  working: 'Steer the agent while it works',
  asking: 'Or deny it with a message',
};

interface Props {
  state: keyof typeof PLACEHOLDERS;
  draft: Draft;
  onChange: ChangeDraft;
  onSend(message: ChatMessage): Promise<void>;
  onSteer(text: string): Promise<void>;
  onStop(): void;
}

export function Composer({ state, draft, onChange, onSend, onSteer, onStop }: Props) {
  const { text, files, failure } = draft;
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const steers = state === 'working';
  const outgoing = { text, files: steers ? [] : files };
  const edit = (change: Partial<Draft>) => onChange(({ text, files }) => ({ text, files, ...change }));
  useEffect(() => box.current?.focus(), []);

  function submit() {
    if (isBlank(outgoing)) return;
    const { messageId = crypto.randomUUID() } = draft;
    const parts = [...files, ...(text.trim() ? [{ type: 'text', text } as const] : [])];
    edit(steers ? { text: '' } : EMPTY);
    box.current?.focus();
    (steers ? onSteer(text) : onSend({ id: messageId, role: 'user', parts })).catch((error) =>
      onChange((typed) => restored({ ...outgoing, messageId, failure: explain(error) }, typed)),
    );
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    submit();
  }

  async function attach(input: HTMLInputElement) {
    edit({ files: [...files, ...(await convertFileListToFileUIParts(input.files ?? undefined))] });
    input.value = '';
  }

  return (
    <div className="composer">
      {failure && <Notice>{failure}</Notice>}
      <textarea
        id="message"
        ref={box}
        dir="auto"
        aria-label="Message"
        placeholder={PLACEHOLDERS[state]}
        value={text}
        onChange={(event) => edit({ text: event.target.value })}
        onKeyDown={onKeyDown}
      />
      <div className="actions">
        <input ref={picker} type="file" multiple hidden onChange={(event) => attach(event.target)} />
        <button type="button" className="quiet" disabled={steers} onClick={() => picker.current?.click()}>
          Attach
        </button>
        {files.length > 0 && (
          <button type="button" className="badge" title="Remove the files" onClick={() => edit({ files: [] })}>
            {files.map(({ filename }) => filename).join(', ')} ×
          </button>
        )}
        <output />
        {state !== 'idle' && (
          <button type="button" title="Esc" onClick={onStop}>
            Stop
          </button>
        )}
        <button type="button" className="primary" title="Enter" disabled={isBlank(outgoing)} onClick={submit}>
          {steers ? 'Steer' : failure ? 'Try again' : 'Send'}
        </button>
      </div>
    </div>
  );
}
