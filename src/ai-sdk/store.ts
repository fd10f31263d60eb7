import { createHash } from 'node:crypto';
import { mkdir, readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import type { SessionBinding } from '../session/index.js';
import { codeOf } from '../support/errors.js';
import { describeIssues } from '../support/options.js';
import type { ChatMessage } from './message.js';

const MAX_HISTORY_CHARACTERS = 4 * 2 ** 20;
const MAX_HISTORY_TURNS = 500;
const MAX_DROPPED_IDS = 10_000;

/** Keeps chats as JSON. A `Map` is one. */
export interface ChatStore {
  get(chatId: string): StoredChat | null | undefined | PromiseLike<StoredChat | null | undefined>;
  set(chatId: string, chat: StoredChat): unknown;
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
}

const storedSchema = z.object({
  version: z.literal(1),
  user: z.string(),
  messages: z.array(z.object({ id: z.string(), parts: z.array(z.unknown()) })),
  droppedIds: z.array(z.string()),
});

export async function loadChat(store: ChatStore, chatId: string): Promise<StoredChat | undefined> {
  const chat = (await store.get(chatId)) ?? undefined;
  const { error } = storedSchema.optional().safeParse(chat);
  if (error)
    throw new Error(`The stored chat ${chatId} is damaged or of a later version: ${describeIssues(error.issues)}`);
  return chat;
}

/** Drops the oldest turns that are over the limits, to make room for another. The newest always stays. */
export function trimHistory(chat: StoredChat): StoredChat {
  const { messages } = chat;
  let start = messages.length;
  let size = 0;
  while (start > 0 && messages.length - start < 2 * MAX_HISTORY_TURNS) {
    size += JSON.stringify(messages.slice(start - 2, start)).length;
    if (size > MAX_HISTORY_CHARACTERS && start < messages.length) break;
    start -= 2;
  }
  const dropped = messages.slice(0, start).flatMap(({ id, role }) => (role === 'user' ? [id] : []));
  return {
    ...chat,
    messages: messages.slice(start),
    droppedIds: [...chat.droppedIds, ...dropped].slice(-MAX_DROPPED_IDS),
  };
}

/** One file for each chat. Its name is a digest, since some file systems take `a` and `A` for the same name. */
export function folderStore(given: string): ChatStore {
  const folder = resolve(given);
  const pathOf = (chatId: string): string => join(folder, `${digest(chatId)}.json`);
  return {
    async get(chatId) {
      try {
        return JSON.parse(await readFile(pathOf(chatId), 'utf8'));
      } catch (error) {
        if (codeOf(error) === 'ENOENT') return undefined;
        throw new Error(`Could not read the chat in ${pathOf(chatId)}.`, { cause: error });
      }
    },
    async set(chatId, chat) {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeFileAtomic(pathOf(chatId), JSON.stringify(chat), { mode: 0o600 });
    },
  };
}

/** Two programs may give one ID to different users, so each folder that a server runs from has its own chats. */
export function defaultFolder(): string {
  const { data, log } = envPaths('acp-host', { suffix: '' });
  return join(process.platform === 'darwin' ? data : log, 'chats', digest(process.cwd()));
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 32);
}
