import type { ChatList } from '../list-chats.ts';
import { type Draft, isBlank } from './drafts.ts';
import type { Activity } from './use-activity.ts';

const MARKS = { working: 'Working', waiting: 'Waiting', draft: 'Draft' };

interface Props extends ChatList, Pick<Activity, 'turns'> {
  openId: string;
  drafts: ReadonlyMap<string, Draft>;
  isOpen: boolean;
  onChoose(id: string): void;
}

export function Sidebar({ chats, damaged, turns, openId, drafts, isOpen, onChoose }: Props) {
  const typed = new Map([...drafts].filter(([, draft]) => !isBlank(draft)));
  // The server knows nothing of a chat whose first message is still a draft.
  const unsent = [...typed].flatMap(([id, { text }]) =>
    chats.some((chat) => chat.id === id) ? [] : { id, title: text.slice(0, 80) || 'Untitled' },
  );
  return (
    <nav aria-label="Chats" data-open={isOpen}>
      <button type="button" onClick={() => onChoose(crypto.randomUUID())}>
        New chat
      </button>
      {[...unsent, ...chats].map(({ id, title }) => {
        const state = turns.find((turn) => turn.id === id)?.state ?? (typed.has(id) ? 'draft' : undefined);
        return (
          <a key={id} href={`#${id}`} aria-current={id === openId && 'page'} onClick={() => onChoose(id)}>
            <span className="title" dir="auto">
              {title}
            </span>
            {state && <small data-state={state}>{MARKS[state]}</small>}
          </a>
        );
      })}
      {damaged.map((path) => (
        <p key={path} className="aside warning">
          A chat could not be read: {path}
        </p>
      ))}
    </nav>
  );
}
