import { convertFileListToFileUIParts, type FileUIPart } from 'ai';
import { type KeyboardEvent, useEffect, useRef, useState } from 'react';

interface Props {
  isWorking: boolean;
  onSend(message: { text: string; files: FileUIPart[] }): void;
  onSteer(text: string): Promise<boolean | undefined>;
  onStop(): void;
}

export function Composer({ isWorking, onSend, onSteer, onStop }: Props) {
  const [text, setText] = useState('');
  const [files, setFiles] = useState<FileUIPart[]>([]);
  const [hint, setHint] = useState('');
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const isEmpty = text.trim() === '' && (isWorking || files.length === 0);
  useEffect(() => box.current?.focus(), []);

  async function submit() {
    if (isEmpty) return;
    setText('');
    setHint('');
    box.current?.focus();
    if (!isWorking) {
      setFiles([]);
      return onSend({ text, files });
    }
    const steered = await onSteer(text);
    if (!steered) setText((typed) => text + typed);
    if (steered === false) setHint('The agent cannot take this now. Send it when the turn has ended.');
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === 'Escape' && isWorking) onStop();
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    submit();
  }

  async function attach(input: HTMLInputElement) {
    setFiles([...files, ...(await convertFileListToFileUIParts(input.files ?? undefined))]);
    input.value = '';
  }

  return (
    <div className="composer">
      <textarea
        id="message"
        ref={box}
        aria-label="Message"
        placeholder={isWorking ? 'Steer the agent while it works' : 'Message the agent'}
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <div className="actions">
        <input ref={picker} type="file" multiple hidden onChange={(event) => attach(event.target)} />
        <button type="button" className="quiet" disabled={isWorking} onClick={() => picker.current?.click()}>
          Attach
        </button>
        {files.length > 0 && (
          <button type="button" className="badge" title="Remove the files" onClick={() => setFiles([])}>
            {files.map(({ filename }) => filename).join(', ')} ×
          </button>
        )}
        <output>{isWorking && hint}</output>
        {isWorking && (
          <button type="button" title="Esc" onClick={onStop}>
            Stop
          </button>
        )}
        <button type="button" className="primary" title="Enter" disabled={isEmpty} onClick={submit}>
          {isWorking ? 'Steer' : 'Send'}
        </button>
      </div>
    </div>
  );
}
