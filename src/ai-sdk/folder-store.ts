import { appendFile, mkdir, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import writeFileAtomic from 'write-file-atomic';
import { ignore } from '../support/cleanup.js';
import { sha256 } from '../support/digest.js';
import { ifMissing } from '../support/errors.js';
import type { ChatMessage, Part } from './message.js';
import type { ChatStore, StoredChat } from './store.js';

/** How `write-file-atomic` names the file that it writes and then renames. */
const TEMPORARY_NAME = /^[\da-f]{32}\.json\.\d+$/;
/** A younger one may be the write of another server. */
const ABANDONED_AFTER_MS = 60_000;

/** One line of a progress file: how the running answer has changed. It counts only for the chat of that `updatedAt`. */
interface Progress extends Pick<StoredChat, 'version' | 'updatedAt' | 'spent'>, Pick<ChatMessage, 'metadata'> {
  readonly length: number;
  readonly changed: readonly (readonly [index: number, part: Part])[];
}

/** One file for each chat. Its name is a digest, since some file systems take `a` and `A` for the same name. */
export class FolderStore implements ChatStore {
  readonly #folder: string;
  #swept: Promise<void> | undefined;

  constructor(folder: string) {
    this.#folder = resolve(folder);
  }

  async get(chatId: string): Promise<StoredChat | undefined> {
    const read = (kind: 'json' | 'progress') => readFile(this.#pathOf(chatId, kind), 'utf8').catch(ifMissing);
    try {
      const text = await read('json');
      if (text === undefined) return undefined;
      const chat: StoredChat = JSON.parse(text.trimStart());
      const lines = (await read('progress'))?.split('\n') ?? [];
      return lines.flatMap(parseProgress).reduce(withProgress, chat);
    } catch (error) {
      throw new Error(`Could not read the chat in ${this.#pathOf(chatId, 'json')}.`, { cause: error });
    }
  }

  async set(chatId: string, chat: StoredChat): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    this.#swept ??= this.#sweep().catch(ignore);
    await this.#swept;
    await writeFileAtomic(this.#pathOf(chatId, 'json'), JSON.stringify(chat), { mode: 0o600 });
    await rm(this.#pathOf(chatId, 'progress'), { force: true });
  }

  /** Writes only how the last answer and the spending differ from `before`. Resolves to the size of that. */
  async addProgress(before: StoredChat, { id, version, updatedAt, spent, messages }: StoredChat): Promise<number> {
    const { parts = [], metadata } = messages.at(-1) ?? {};
    const written = before.messages.at(-1)?.parts;
    const changed = [...parts.entries()].filter(([index, part]) => part !== written?.[index]);
    const progress: Progress = { version, updatedAt, spent, metadata, length: parts.length, changed };
    // The line break comes first, so that a torn line spoils no other.
    const line = `\n${JSON.stringify(progress)}`;
    await appendFile(this.#pathOf(id, 'progress'), line, { mode: 0o600, flush: true });
    return line.length;
  }

  async delete(chatId: string): Promise<void> {
    const names = (await readdir(this.#folder)).filter((name) => name.startsWith(`${digest(chatId)}.`));
    // The chat itself goes last, so that a deletion which fails can be tried again.
    for (const name of names.sort().reverse()) await rm(join(this.#folder, name), { force: true });
  }

  #pathOf(chatId: string, kind: 'json' | 'progress'): string {
    return join(this.#folder, `${digest(chatId)}.${kind}`);
  }

  /** Removes what a server left that was killed while it wrote. */
  async #sweep(): Promise<void> {
    for (const name of (await readdir(this.#folder)).filter((each) => TEMPORARY_NAME.test(each))) {
      const path = join(this.#folder, name);
      const remove = (): Promise<void> => rm(path, { force: true }).catch(ignore);
      const { mtimeMs = 0 } = (await stat(path).catch(ifMissing)) ?? {};
      if (Date.now() - mtimeMs > ABANDONED_AFTER_MS) await remove();
      else setTimeout(remove, ABANDONED_AFTER_MS).unref();
    }
  }
}

/** Two programs may give one ID to different users, so each folder that a server runs from has its own chats. */
export function defaultFolder(): string {
  const { data, log } = envPaths('acp-host', { suffix: '' });
  return join(process.platform === 'darwin' ? data : log, 'chats', digest(process.cwd()));
}

function parseProgress(line: string): Progress[] {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

function withProgress(
  chat: StoredChat,
  { version, updatedAt, spent, metadata, length, changed }: Progress,
): StoredChat {
  const answer = chat.messages.at(-1);
  if (!answer || version !== chat.version || updatedAt !== chat.updatedAt) return chat;
  const parts = answer.parts.slice(0, length);
  for (const [index, part] of changed) parts[Math.min(index, parts.length)] = part;
  return { ...chat, spent, messages: chat.messages.with(-1, { ...answer, metadata, parts }) };
}

function digest(text: string): string {
  return sha256(text).slice(0, 32);
}
