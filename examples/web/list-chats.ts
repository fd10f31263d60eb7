import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { StoredChat } from 'acp-host/ai-sdk';

export interface ChatList {
  chats: { id: string; title: string; updatedAt: number }[];
  /** The paths of the files that hold no readable chat. */
  damaged: string[];
}

/** Reads every stored chat, which suits one person. For many users, use a database as the store and query that. */
export async function listChats(folder: string): Promise<ChatList> {
  const list: ChatList = { chats: [], damaged: [] };
  for (const name of await readdir(folder)) {
    if (!name.endsWith('.json')) continue;
    const path = join(folder, name);
    try {
      const { id, messages, updatedAt }: StoredChat = JSON.parse((await readFile(path, 'utf8')).trimStart());
      const title = messages[0]?.parts.find((part) => part.type === 'text')?.text.slice(0, 80) ?? 'Untitled';
      list.chats.push({ id, title, updatedAt: Date.parse(updatedAt) });
    } catch (error) {
      // A chat may be deleted while the others are read.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') list.damaged.push(path);
    }
  }
  list.chats.sort((one, other) => other.updatedAt - one.updatedAt);
  return list;
}
