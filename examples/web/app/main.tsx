import { useCallback, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import type { ChatList } from '../list-chats.ts';
import { API, explain, get, post } from './api.ts';
import { Boundary } from './boundary.tsx';
import { Chat } from './chat.tsx';
import { EMPTY, useDrafts } from './drafts.ts';
import { Notice } from './notice.tsx';
import { Sidebar } from './sidebar.tsx';
import { useActivity } from './use-activity.ts';

type Overview = ChatList & { agent: string; cwd: string; isolate?: boolean };

/** The address names the open chat, so that a reload or a second tab shows the same one. */
function chatInAddress(): string {
  if (!/^#[\w-]+$/.test(location.hash)) history.replaceState(null, '', `#${crypto.randomUUID()}`);
  return location.hash.slice(1);
}

function App() {
  const [id, setId] = useState(chatInAddress);
  const [isMenuOpen, setMenuOpen] = useState(false);
  const [{ agent, cwd, isolate, ...list }, setOverview] = useState<Overview>({
    agent: '',
    cwd: '',
    chats: [],
    damaged: [],
  });
  const { drafts, changerOf } = useDrafts();
  const activity = useActivity();
  const refresh = useCallback(() => void get<Overview>('/api/chats').then(setOverview, console.error), []);
  const title = list.chats.find((chat) => chat.id === id)?.title;

  const activeIds = activity.turns.map((turn) => turn.id).join();
  useEffect(() => {
    if (activeIds) refresh();
  }, [activeIds, refresh]);

  useEffect(() => {
    const follow = () => setId(chatInAddress());
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);

  function choose(chosen: string) {
    location.assign(`#${chosen}`);
    setId(chosen);
    setMenuOpen(false);
  }

  async function remove() {
    if (!confirm('Delete this chat for good? The files that it changed stay as they are.')) return;
    const { keptWorkspace } = await post<{ keptWorkspace?: string }>(`${API}/${id}/delete`);
    changerOf(id)(() => EMPTY);
    choose(crypto.randomUUID());
    if (keptWorkspace) alert(`Its unapplied work is kept as ${keptWorkspace}. "acp-host workspaces" lists it.`);
  }

  return (
    <>
      <header>
        <button type="button" className="menu" aria-expanded={isMenuOpen} onClick={() => setMenuOpen(!isMenuOpen)}>
          Chats
        </button>
        <h1 dir="auto">{title ?? 'New chat'}</h1>
        <span className="badge" title={cwd}>
          {agent}
        </span>
        {title !== undefined && (
          <button type="button" className="quiet" onClick={() => remove().catch((error) => alert(explain(error)))}>
            Delete
          </button>
        )}
      </header>
      <Sidebar {...list} turns={activity.turns} openId={id} drafts={drafts} isOpen={isMenuOpen} onChoose={choose} />
      <Boundary
        key={id}
        fallback={
          <main>
            <Notice>This chat cannot be shown.</Notice>
          </main>
        }
      >
        <Chat
          id={id}
          cwd={cwd}
          isolate={isolate}
          activity={activity}
          draft={drafts.get(id) ?? EMPTY}
          onDraft={changerOf(id)}
          onStatus={refresh}
        />
      </Boundary>
    </>
  );
}

createRoot(document.getElementById('app') as HTMLElement).render(<App />);
