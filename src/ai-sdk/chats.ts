import { isDeepStrictEqual } from 'node:util';
import { ignore, settleAll } from '../support/cleanup.js';
import { CodedError } from '../support/errors.js';
import type { ChatTurn } from './chat-turn.js';
import { actOnCopy, findCopy } from './chat-workspace.js';
import { hasSeen, withoutImage } from './history.js';
import { LiveChat } from './live-chat.js';
import { type ChatMessage, finishedSource, toMessage, type ViewSource } from './message.js';
import type { Settings } from './options.js';
import { type Answers, type Prompt, Refusal, type WorkspaceAction } from './requests.js';
import { deleteChat, emptyChat, loadChat, type StoredChat } from './store.js';
import type { Adapter, Reply } from './streams.js';

/** Finds a chat for its owner, sends each message once, and keeps the number of sessions within the limits. */
export class Chats {
  readonly #settings: Settings;
  readonly #live = new Map<string, LiveChat>();
  /** For each chat, the last of the requests that change it. They take turns, so that a repeat is seen. */
  readonly #changing = new Map<string, Promise<unknown>>();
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

  /** A stop must reach the message that came just before it, and never the one that comes just after. */
  turnOfExisting(user: string, chatId: string): Promise<ChatTurn | undefined> {
    return this.#change(chatId, () => this.#findExisting(user, chatId).then(() => this.runningTurn(user, chatId)));
  }

  async messages(user: string, chatId: string, adapt: Adapter): Promise<readonly ChatMessage[]> {
    const { messages } = await this.#findExisting(user, chatId);
    const running = this.runningTurn(user, chatId)?.message.view();
    return messages.map((message) => (message.id === running?.id ? toMessage(adapt(running)) : message));
  }

  /** The user's chats that have a turn now. */
  active(user: string): { id: string; state: 'working' | 'waiting'; approvalId?: string }[] {
    return [...this.#live].flatMap(([id, { stored, turn }]) => {
      if (!turn || stored.user !== user) return [];
      const approvalId = turn.message.asking?.id;
      return { id, state: approvalId ? 'waiting' : 'working', approvalId };
    });
  }

  async send(user: string, chatId: string, prompt: Prompt): Promise<Reply> {
    const stored = this.#live.get(chatId)?.stored;
    const turn = stored && !hasSeen(stored, prompt.message.id) ? this.runningTurn(user, chatId) : undefined;
    // This can take long, so it must not make a stop wait.
    await turn?.giveWay(prompt.decisions);
    const source = await this.#change(chatId, async () => {
      // The turn may have ended because its chat was deleted.
      if (turn) await this.#findExisting(user, chatId);
      return this.#accept(user, chatId, prompt);
    });
    return { source };
  }

  /** An answer that comes late changes nothing. Its sender still gets the message, which shows what happened. */
  async answer(user: string, chatId: string, { messageId, revision, decisions }: Answers): Promise<Reply> {
    const { messages } = await this.#findExisting(user, chatId);
    const message = messages.find(({ id, role }) => role === 'assistant' && id === messageId);
    if (!message) throw new Refusal(400, 'The last message is neither from the user nor an answer of this chat.');
    const turn = this.runningTurn(user, chatId);
    if (turn?.message.id !== messageId)
      return { source: finishedSource(message), lateApprovalIds: decisions.map(({ id }) => id) };
    const known = turn.message.viewAt(revision);
    const lateApprovalIds = turn.answer(decisions);
    const isUpToDate = decisions.length > 0 && lateApprovalIds.length === 0;
    return { source: turn.message, known: isUpToDate ? known : undefined, lateApprovalIds };
  }

  act(user: string, chatId: string, action: WorkspaceAction): Promise<object> {
    return this.#change(chatId, async () => {
      const stored = await this.#findExisting(user, chatId);
      const chat = this.#live.get(chatId);
      if (chat?.turn) throw new CodedError('turn_in_progress', 'The agent is still working. Wait for it, or stop it.');
      if (chat?.hasSession) return chat.act(action);
      // A session that is closing still holds the copy.
      if (chat?.mayBeClosed) await chat.close();
      return actOnCopy(action, await findCopy(this.#settings, stored), stored);
    });
  }

  /** A private copy that has work is never deleted with its chat. */
  delete(user: string, chatId: string): Promise<{ keptWorkspace?: string }> {
    const { store, onError } = this.#settings;
    return this.#change(chatId, async () => {
      const found = await this.#findExisting(user, chatId);
      const chat = this.#live.get(chatId);
      await chat?.close().catch(onError);
      const copy = await findCopy(this.#settings, chat?.stored ?? found);
      await deleteChat(store, chatId);
      return { keptWorkspace: copy?.id };
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await settleAll([...[...this.#live.values()].map((chat) => chat.close()), ...this.#changing.values()]);
  }

  #change<Result>(chatId: string, job: () => Promise<Result>): Promise<Result> {
    const result = Promise.resolve(this.#changing.get(chatId)).then(job);
    const done = result.then(ignore, ignore).then(() => {
      if (this.#changing.get(chatId) === done) this.#changing.delete(chatId);
    });
    this.#changing.set(chatId, done);
    return result;
  }

  async #accept(user: string, chatId: string, prompt: Prompt): Promise<ViewSource> {
    const earlier = await this.#find(user, chatId);
    const repeated = earlier && hasSeen(earlier, prompt.message.id) && this.#repeat(earlier, prompt);
    if (repeated) return repeated;
    if (this.runningTurn(user, chatId))
      throw new Refusal(409, 'The agent is still working. Wait for it, steer it or stop it.');

    this.assertOpen();
    const live = this.#live.get(chatId);
    if (live && !live.isClosing) return live.send(prompt);
    const obstacle = live ?? this.#chatToClose(user);
    // Closing may add to the stored chat, so that is read again.
    if (obstacle) return obstacle.close().then(() => this.#accept(user, chatId, prompt));
    const chat = new LiveChat(earlier ?? emptyChat(chatId, user), this.#settings, () => this.#live.delete(chatId));
    this.#live.set(chatId, chat);
    return chat.send(prompt);
  }

  /** The answer to a message that the chat has had before. The last one may be tried again if the agent never got it. */
  #repeat({ id, user, messages }: StoredChat, { message, regenerates }: Prompt): ViewSource | undefined {
    const index = messages.findIndex((each) => each.id === message.id);
    const isSame = isDeepStrictEqual(messages[index]?.parts.map(withoutImage), message.parts.map(withoutImage));
    const answer = isSame ? messages[index + 1] : undefined;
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
    await this.#live.get(chatId)?.closeIfStale();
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
