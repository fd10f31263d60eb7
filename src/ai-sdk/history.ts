import type { ChatMessage, Part } from './message.js';
import type { StoredChat } from './store.js';

const MAX_HISTORY_CHARACTERS = 4 * 2 ** 20;
const MAX_HISTORY_TURNS = 500;
const MAX_DROPPED_IDS = 10_000;
/** Images have a limit of their own, so that they never push words out of the history. */
const MAX_IMAGE_CHARACTERS = 4 * 2 ** 20;

/** Adds a turn, and drops the oldest that are over the limits. The one before it always stays. */
export function withTurn(chat: StoredChat, question: ChatMessage, answer: ChatMessage): StoredChat {
  const isRetry = chat.messages.at(-2)?.id === question.id;
  const messages = isRetry ? chat.messages.slice(0, -2) : chat.messages;
  let start = messages.length;
  let size = 0;
  while (start > 0 && messages.length - start < 2 * MAX_HISTORY_TURNS) {
    size += JSON.stringify(messages.slice(start - 2, start).map(({ parts }) => parts.map(withoutImage))).length;
    if (size > MAX_HISTORY_CHARACTERS && start < messages.length) break;
    start -= 2;
  }
  const dropped = messages.slice(0, start).flatMap(({ id, role }) => (role === 'user' ? [id] : []));
  return {
    ...chat,
    messages: [...withNewestImages([...messages.slice(start), question]), answer],
    droppedIds: [...chat.droppedIds, ...dropped].slice(-MAX_DROPPED_IDS),
  };
}

export function hasSeen({ messages, droppedIds }: StoredChat, messageId: string): boolean {
  return messages.some(({ id }) => id === messageId) || droppedIds.includes(messageId);
}

export function withoutImage(part: Part): Part {
  return part.type === 'data-attachment' ? { ...part, data: { name: part.data.name } } : part;
}

function withNewestImages(messages: readonly ChatMessage[]): ChatMessage[] {
  let room = MAX_IMAGE_CHARACTERS;
  function fit(part: Part): Part {
    const size = (part.type === 'data-attachment' && part.data.url?.length) || 0;
    if (size > room) return withoutImage(part);
    room -= size;
    return part;
  }
  return messages
    .toReversed()
    .map((message) => (message.role === 'user' ? { ...message, parts: message.parts.map(fit) } : message))
    .reverse();
}
