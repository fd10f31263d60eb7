import { useCallback, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import type { ChatSummary } from '../list-chats.ts';
import { Chat } from './chat.tsx';

/** The address names the open chat, so that a reload or a second tab shows the same one. */
function chatInAddress(): string {
  if (!/^#[\w-]+$/.test(location.hash)) history.replaceState(null, '', `#${crypto.randomUUID()}`);
  return location.hash.slice(1);
}

function App() {
  const [id, setId] = useState(chatInAddress);
  const [isMenuOpen, setMenuOpen] = useState(false);
  const [{ agent, cwd, chats }, setOverview] = useState({ agent: '', cwd: '', chats: [] as ChatSummary[] });
  const refresh = useCallback(() => {
    fetch('/api/chats')
      .then((response) => response.json())
      .then(setOverview, console.error);
  }, []);

  useEffect(() => {
    const follow = () => {
      setId(chatInAddress());
    };
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);

  function startChat() {
    location.assign(`#${crypto.randomUUID()}`);
    setMenuOpen(false);
  }

  return (
    <>
      <header>
        <button type="button" className="menu" aria-expanded={isMenuOpen} onClick={() => setMenuOpen(!isMenuOpen)}>
          Chats
        </button>
        <h1>{chats.find((chat) => chat.id === id)?.title ?? 'New chat'}</h1>
        <span className="badge" title={cwd}>
          {agent}
        </span>
      </header>
      <nav aria-label="Chats" data-open={isMenuOpen}>
        <button type="button" onClick={startChat}>
          New chat
        </button>
        {chats.map((chat) => (
          <a
            key={chat.id}
            href={`#${chat.id}`}
            aria-current={chat.id === id && 'page'}
            onClick={() => setMenuOpen(false)}
          >
            {chat.title}
          </a>
        ))}
      </nav>
      <Chat key={id} id={id} cwd={cwd} onActivity={refresh} />
    </>
  );
}

createRoot(document.getElementById('app') as HTMLElement).render(<App />);
