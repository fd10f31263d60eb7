import { useEffect } from 'react';
import { Composer } from './composer.tsx';
import { Message } from './message.tsx';
import { useAgentChat } from './use-agent-chat.ts';

export function Chat({ id, cwd, onActivity }: { id: string; cwd: string; onActivity: () => void }) {
  const chat = useAgentChat(id);
  const { messages, status, error, isLoaded, isWorking, isAsking } = chat;
  useEffect(() => {
    if (status !== 'submitted') onActivity();
  }, [status, onActivity]);

  // A turn that failed says so in its own message.
  const isErrorShown = status === 'error' && ['failed', 'unknown'].includes(messages.at(-1)?.metadata?.outcome ?? '');
  return (
    <main>
      <div className="scroller">
        <div className="messages" role="log" aria-busy={isWorking && !isAsking}>
          {isLoaded && messages.length === 0 && (
            <div className="welcome">
              <h2>What shall we work on?</h2>
              <p>
                The agent works in <code>{cwd}</code>
              </p>
            </div>
          )}
          {messages.map((message) => (
            <Message key={message.id} message={message} cwd={cwd} onAnswer={chat.addToolApprovalResponse} />
          ))}
          {isWorking && !isAsking && <p className="working">Working…</p>}
          {error && !isErrorShown && (
            <p className="notice bad" role="alert">
              {error instanceof TypeError ? 'The connection to the server was lost.' : error.message}
              <button type="button" onClick={chat.reconnect}>
                Refresh
              </button>
            </p>
          )}
        </div>
      </div>
      {isLoaded && (
        <Composer isWorking={isWorking} onSend={chat.sendMessage} onSteer={chat.steer} onStop={chat.cancel} />
      )}
    </main>
  );
}
