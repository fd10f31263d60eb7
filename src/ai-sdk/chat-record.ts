import { oneAtATime } from '../support/one-at-a-time.js';
import { FolderStore } from './folder-store.js';
import type { ChatMessage } from './message.js';
import type { ChatStore, StoredChat } from './store.js';

/** Past this, the chat is written whole, and its progress file starts again. */
const MAX_PROGRESS_CHARACTERS = 8 * 2 ** 20;

/** One chat in memory, and the writing of it. It never overwrites what another handler has stored since. */
export class ChatRecord {
  readonly #store: ChatStore;
  /** Writes take turns, so that an old one cannot land on a newer one. */
  readonly #inOrder = oneAtATime();
  #written: StoredChat;
  /** The `updatedAt` of the writes that failed, and may still have arrived. */
  #doubtful: string[] = [];
  #progressCharacters = 0;
  chat: StoredChat;

  constructor(store: ChatStore, chat: StoredChat) {
    this.#store = store;
    this.chat = this.#written = chat;
  }

  get isSaved(): boolean {
    return this.chat === this.#written;
  }

  /** Whether storing a running answer costs only what is new in it. */
  get canAppend(): boolean {
    return this.#store instanceof FolderStore;
  }

  withAnswer(answer: ChatMessage): Pick<StoredChat, 'messages'> {
    return { messages: this.chat.messages.with(-1, answer) };
  }

  save(change: Partial<StoredChat>): Promise<void> {
    // Each write is later than the one that it builds on, whatever the clocks of two servers say.
    const timeMs = Math.max(Date.now(), (Date.parse(this.chat.updatedAt) || 0) + 1);
    this.chat = { ...this.chat, ...change, updatedAt: new Date(timeMs).toISOString() };
    return this.flush();
  }

  saveProgress(answer: ChatMessage, spent: StoredChat['spent']): Promise<void> {
    const change = { ...this.withAnswer(answer), spent };
    if (!this.canAppend || this.#progressCharacters > MAX_PROGRESS_CHARACTERS) return this.save(change);
    this.chat = { ...this.chat, ...change };
    return this.flush();
  }

  /** Writes what is not yet written. */
  flush(): Promise<void> {
    return this.#inOrder(async () => {
      const { chat } = this;
      if (this.isSaved) return;
      if (this.#store instanceof FolderStore && chat.updatedAt === this.#written.updatedAt)
        this.#progressCharacters += await this.#store.addProgress(this.#written, chat);
      else await this.#writeWhole(chat);
      this.#written = chat;
    });
  }

  /** Whether another handler has changed or deleted the chat. */
  isStale(): Promise<boolean> {
    return this.#inOrder(() => this.#isStale());
  }

  async #writeWhole(chat: StoredChat): Promise<void> {
    if (await this.#isStale()) throw new Error(`The chat ${chat.id} was not stored: another handler has changed it.`);
    if (!this.#doubtful.includes(chat.updatedAt)) this.#doubtful.push(chat.updatedAt);
    await this.#store.set(chat.id, chat);
    this.#doubtful = [];
    this.#progressCharacters = 0;
  }

  async #isStale(): Promise<boolean> {
    const { id, updatedAt } = this.#written;
    const current = await this.#store.get(id);
    if (current && !current.deleted)
      return (
        Date.parse(current.updatedAt) > (Date.parse(updatedAt) || 0) && !this.#doubtful.includes(current.updatedAt)
      );
    // A store that cannot delete may still forget, as a cache does.
    return updatedAt !== '' && Boolean(current ?? this.#store.delete);
  }
}
