import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { StoredChat } from 'acp-host/ai-sdk';

export interface ChatSummary {
  id: string;
  title: string;
  updatedAt: string;
}

/** Reads every stored chat, which suits one person. For many users, use a database as the store and query that. */
export async function listChats(folder: string): Promise<ChatSummary[]> {
  const chats: ChatSummary[] = [];
  for (const name of await readdir(folder)) {
    if (!name.endsWith('.json')) continue;
    const { id, messages, updatedAt }: StoredChat = JSON.parse(await readFile(join(folder, name), 'utf8'));
    const title = messages[0]?.parts.find((part) => part.type === 'text')?.text.slice(0, 80) ?? 'Untitled';
    chats.push({ id, title, updatedAt });
  }
  return chats.sort((one, other) => other.updatedAt.localeCompare(one.updatedAt));
}
