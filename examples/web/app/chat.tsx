import { type UIEvent, useEffect, useRef } from 'react';
import { explain } from './api.ts';
import { Boundary } from './boundary.tsx';
import { Composer } from './composer.tsx';
import { type ChangeDraft, type Draft, EMPTY } from './drafts.ts';
import { Message } from './message.tsx';
import { Notice } from './notice.tsx';
import type { Activity } from './use-activity.ts';
import { useAgentChat } from './use-agent-chat.ts';
import { Workspace } from './workspace.tsx';

const NEAR_END_PX = 40;

interface Props {
  id: string;
  cwd: string;
  isolate?: boolean;
  activity: Activity;
  draft: Draft;
  onDraft: ChangeDraft;
  onStatus(): void;
}

export function Chat({ id, cwd, isolate, activity, draft, onDraft, onStatus }: Props) {
  const chat = useAgentChat(id, activity);
  const { messages, status, isLoaded, isWorking, isAsking, cancel } = chat;
  const scroller = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (status !== 'submitted') onStatus();
  }, [status, onStatus]);

  useEffect(() => {
    const stop = ({ key, isComposing }: KeyboardEvent) => key === 'Escape' && !isComposing && isWorking && cancel();
    addEventListener('keydown', stop);
    return () => removeEventListener('keydown', stop);
  }, [isWorking, cancel]);

  // A message that seemed to fail is in the history, so only its reply was lost.
  const hasArrived = chat.has(draft.messageId);
  useEffect(() => {
    if (hasArrived) onDraft((latest) => (latest === draft ? EMPTY : latest));
  }, [hasArrived, draft, onDraft]);

  function showing(sent: Promise<void>): Promise<void> {
    chat.dismiss();
    // The scroller is reversed, so its end is at 0.
    scroller.current?.scrollTo({ top: 0 });
    return sent;
  }

  return (
    <main>
      <div className="scroller" ref={scroller} onScroll={holdPlace}>
        <div className="messages" role="log" aria-busy={isWorking && !isAsking}>
          {isLoaded && messages.length === 0 && (
            <div className="welcome">
              <h2>What shall we work on?</h2>
              <p>
                The agent works on <code>{cwd}</code>
              </p>
            </div>
          )}
          {messages.map((message) => (
            <Boundary key={message.id} fallback={<Notice>This message cannot be shown.</Notice>}>
              <Message
                message={message}
                // From a private copy, a path in the real folder must not look like one in the copy.
                cwd={isolate ? undefined : cwd}
                onAnswer={message === messages.at(-1) && !activity.error ? chat.answer : undefined}
              />
            </Boundary>
          ))}
          {isWorking && !isAsking && <p className="working">Working…</p>}
          {!isWorking && <Workspace id={id} messages={messages} onChange={chat.reload} />}
          {activity.error ? (
            <Notice>{explain(activity.error)} This page keeps trying.</Notice>
          ) : (
            chat.problem && <Notice onDismiss={chat.dismiss}>{chat.problem}</Notice>
          )}
        </div>
      </div>
      {isLoaded && (
        <Composer
          state={isAsking ? 'asking' : isWorking ? 'working' : 'idle'}
          draft={draft}
          onChange={onDraft}
          onSend={(message) => showing(chat.send(message))}
          onSteer={(text) => showing(chat.steer(text))}
          onStop={cancel}
        />
      )}
    </main>
  );
}

/** The browser keeps a reader's place as text arrives. Near the end, the page should follow the text instead. */
function holdPlace({ currentTarget: view }: UIEvent<HTMLElement>) {
  view.style.overflowAnchor = view.scrollTop < -NEAR_END_PX ? 'auto' : 'none';
}
