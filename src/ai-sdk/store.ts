import * as z from 'zod';
import type { Session, SessionBinding } from '../session/index.js';
import { describeIssues } from '../support/options.js';
import type { ChatMessage } from './message.js';

/** Keeps chats as JSON. A `Map` is one. */
export interface ChatStore {
  get(chatId: string): StoredChat | null | undefined | PromiseLike<StoredChat | null | undefined>;
  set(chatId: string, chat: StoredChat): unknown;
  /** Without it, a deleted chat is replaced with an empty one that has `deleted`. */
  delete?(chatId: string): unknown;
}

/** All that outlives a chat's session. It is plain JSON. */
export interface StoredChat {
  readonly version: 1;
  readonly id: string;
  readonly user: string;
  readonly updatedAt: string;
  /** Absent until a prompt is sent. */
  readonly binding?: SessionBinding;
  /** Each user message, followed by its answer. */
  readonly messages: readonly ChatMessage[];
  /** The IDs of the user messages that no longer fit in `messages`, so that they are not sent again. */
  readonly droppedIds: readonly string[];
  /** What counts against the chat's budget. */
  readonly spent?: Session['spent'];
  /** What the agent has yet to hear of undos and redos. */
  readonly untold?: readonly string[];
  readonly deleted?: true;
}

const storedSchema = z.object({
  version: z.literal(1),
  user: z.string(),
  messages: z.array(z.object({ id: z.string(), parts: z.array(z.unknown()) })),
  droppedIds: z.array(z.string()),
  untold: z.array(z.string()).optional(),
  spent: z.object({ toolCalls: z.number(), tokens: z.number(), costUsd: z.number() }).optional(),
});

export function emptyChat(id: string, user: string): StoredChat {
  return { version: 1, id, user, updatedAt: '', messages: [], droppedIds: [] };
}

export async function loadChat(store: ChatStore, chatId: string): Promise<StoredChat | undefined> {
  const chat = (await store.get(chatId)) ?? undefined;
  const { error } = storedSchema.optional().safeParse(chat);
  if (error)
    throw new Error(`The stored chat ${chatId} is damaged or of a later version: ${describeIssues(error.issues)}`);
  return chat?.deleted ? undefined : chat;
}

export async function deleteChat(store: ChatStore, chatId: string): Promise<void> {
  if (store.delete) await store.delete(chatId);
  else await store.set(chatId, { ...emptyChat(chatId, ''), updatedAt: new Date().toISOString(), deleted: true });
}
