import { isDeepStrictEqual } from 'node:util';
import { ignore, settleAll } from '../support/cleanup.js';
import type { ChatTurn } from './chat-turn.js';
import { LiveChat } from './live-chat.js';
import { type ChatMessage, finishedSource, toMessage, type ViewSource } from './message.js';
import type { Settings } from './options.js';
import { type Answers, type Prompt, Refusal } from './requests.js';
import { loadChat, type StoredChat } from './store.js';

/** Finds a chat for its owner, sends each message once, and keeps the number of sessions within the limits. */
export class Chats {
  readonly #settings: Settings;
  readonly #live = new Map<string, LiveChat>();
  /** For each chat, the last of the messages that are being accepted. They take turns, so that a repeat is seen. */
  readonly #accepting = new Map<string, Promise<unknown>>();
  #isClosed = false;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  assertOpen(): void {
    if (this.#isClosed) throw new Refusal(503, 'The server is shutting down.');
  }

  runningTurn(user: string, chatId: string): ChatTurn | undefined {
    const chat = this.#live.get(chatId);
    return chat?.stored.user === user ? chat.turn : undefined;
  }

  async turnOfExisting(user: string, chatId: string): Promise<ChatTurn | undefined> {
    // A stop that follows its message closely must not overtake it.
    await this.#accepting.get(chatId);
    await this.#findExisting(user, chatId);
    return this.runningTurn(user, chatId);
  }

  async messages(user: string, chatId: string): Promise<readonly ChatMessage[]> {
    const { messages } = await this.#findExisting(user, chatId);
    const running = this.runningTurn(user, chatId)?.message.view();
    return messages.map((message) => (message.id === running?.id ? toMessage(running) : message));
  }

  send(user: string, chatId: string, prompt: Prompt): Promise<ViewSource> {
    const accepted = Promise.resolve(this.#accepting.get(chatId)).then(() => this.#accept(user, chatId, prompt));
    const done = accepted.then(ignore, ignore).then(() => {
      if (this.#accepting.get(chatId) === done) this.#accepting.delete(chatId);
    });
    this.#accepting.set(chatId, done);
    return accepted;
  }

  /** An answer that comes late changes nothing. Its sender still gets the message, which shows what happened. */
  async answer(user: string, chatId: string, { messageId, decisions }: Answers): Promise<ViewSource> {
    const { messages } = await this.#findExisting(user, chatId);
    const message = messages.find(({ id, role }) => role === 'assistant' && id === messageId);
    if (!message) throw new Refusal(400, 'The last message is neither from the user nor an answer of this chat.');
    const turn = this.runningTurn(user, chatId);
    if (turn?.message.id !== messageId) return finishedSource(message);
    for (const decision of decisions) turn.approvals.answer(decision);
    return turn.message;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await settleAll([...this.#live.values()].map((chat) => chat.close()));
  }

  async #accept(user: string, chatId: string, prompt: Prompt): Promise<ViewSource> {
    const earlier = await this.#find(user, chatId);
    const repeated = earlier && this.#repeat(earlier, prompt);
    if (repeated) return repeated;
    if (this.runningTurn(user, chatId))
      throw new Refusal(409, 'The agent is still working. Wait for it, steer it or stop it.');

    for (;;) {
      this.assertOpen();
      const live = this.#live.get(chatId);
      if (live && !live.isClosing) return live.send(prompt);
      const obstacle = live ?? this.#chatToClose(user);
      if (!obstacle) break;
      await obstacle.close();
      // Closing may have added to the stored chat.
      if (obstacle === live) return this.#accept(user, chatId, prompt);
    }
    const stored = earlier ?? { version: 1, id: chatId, user, updatedAt: '', messages: [], droppedIds: [] };
    const chat = new LiveChat(stored, this.#settings, () => this.#live.delete(chatId));
    this.#live.set(chatId, chat);
    return chat.send(prompt);
  }

  /** The answer to a message that the chat has had before. The last one may be tried again if the agent never got it. */
  #repeat({ id, user, messages, droppedIds }: StoredChat, { message, regenerates }: Prompt): ViewSource | undefined {
    const index = messages.findIndex((each) => each.id === message.id);
    if (index < 0 && !droppedIds.includes(message.id)) return undefined;
    const answer = isDeepStrictEqual(messages[index]?.parts, message.parts) ? messages[index + 1] : undefined;
    const running = this.runningTurn(user, id)?.message;
    if (running && running.id === answer?.id) return running;
    if (answer && !regenerates) return finishedSource(answer);
    if (answer === messages.at(-1) && answer?.metadata?.reason === 'not_dispatched') return undefined;
    throw new Refusal(409, 'An agent cannot take back its work, so a message is sent only once. Send a new one.');
  }

  /** Nothing if there is room for another session, and otherwise the one that has been idle longest. */
  #chatToClose(user: string): LiveChat | undefined {
    const { maxSessions, maxSessionsPerUser } = this.#settings.limits;
    const all = [...this.#live.values()];
    const own = all.filter(({ stored }) => stored.user === user);
    const isUserFull = own.length >= maxSessionsPerUser;
    if (!isUserFull && all.length < maxSessions) return undefined;
    const [oldest] = (isUserFull ? own : all)
      .filter((chat) => chat.mayBeClosed)
      .sort((one, other) => one.stored.updatedAt.localeCompare(other.stored.updatedAt));
    if (oldest) return oldest;
    const cause = isUserFull ? `You have ${own.length} chats at work, which is the limit.` : 'The server is full.';
    throw new Refusal(429, `${cause} Try again later.`);
  }

  async #find(user: string, chatId: string): Promise<StoredChat | undefined> {
    const chat = this.#live.get(chatId)?.stored ?? (await loadChat(this.#settings.store, chatId));
    if (chat && chat.user !== user) throw notFound();
    return chat;
  }

  async #findExisting(user: string, chatId: string): Promise<StoredChat> {
    const chat = await this.#find(user, chatId);
    if (!chat) throw notFound();
    return chat;
  }
}

function notFound(): Refusal {
  return new Refusal(404, 'There is no such chat.');
}
