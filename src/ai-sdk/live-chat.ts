import { type AgentEvent, openSession, type PermissionPolicy, type Session } from '../session/index.js';
import { DEFAULT_PERMISSIONS } from '../session/plan/defaults.js';
import { ignore } from '../support/cleanup.js';
import { codeOf, invalidOptions } from '../support/errors.js';
import { ChatTurn } from './chat-turn.js';
import { endingOfError, isSessionLost } from './endings.js';
import { LiveMessage } from './live-message.js';
import { type ChatMessage, type Ending, toMessage, type View, type ViewSource } from './message.js';
import type { Settings } from './options.js';
import type { Prompt } from './requests.js';
import { loadChat, type StoredChat, trimHistory } from './store.js';

const CHECKPOINT_INTERVAL_MS = 10_000;
const PRESETS = ['deny', 'read-only', 'edits', 'all'];
/** These quote errors, which are not for the browser. The turn's ending tells it what happened. */
const LOSS_WARNINGS = ['session_lost', 'prompt_not_sent', 'turn_outcome_unknown'];
const RESUME_FAILURES: readonly unknown[] = ['acp_session_resume_failed', 'resume_unsupported'];

/** A chat while it has a session: it runs the turns, stores them, and closes when it has been idle for long. */
export class LiveChat {
  readonly #settings: Settings;
  readonly #onClosed: () => void;
  stored: StoredChat;
  turn: ChatTurn | undefined;
  #session: Session | undefined;
  /** What the agent says between turns begins its next message. */
  #message = new LiveMessage();
  #saving: Promise<unknown> = Promise.resolve();
  #checkpointed: View | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #isSessionLost = false;
  #closing: Promise<void> | undefined;

  constructor(stored: StoredChat, settings: Settings, onClosed: () => void) {
    this.stored = stored;
    this.#settings = settings;
    this.#onClosed = onClosed;
  }

  get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  get mayBeClosed(): boolean {
    return this.turn === undefined;
  }

  /** Resolves once the message is stored. If that fails, the agent does not get it. */
  async send(prompt: Prompt): Promise<ViewSource> {
    clearTimeout(this.#idleTimer);
    const turn = new ChatTurn(this.#message, this.#settings.limits.approvalTimeoutMs, () => this.#checkpoint());
    const before = this.stored;
    const isRetry = before.messages.at(-2)?.id === prompt.message.id;
    const trimmed = trimHistory(isRetry ? { ...before, messages: before.messages.slice(0, -2) } : before);
    this.turn = turn;
    try {
      await this.#save({ ...trimmed, messages: [...trimmed.messages, prompt.message, this.#asInterrupted()] });
    } catch (error) {
      this.stored = before;
      this.#finish(turn, endingOfError(error));
      throw error;
    }
    void this.#run(turn, prompt);
    return turn.message;
  }

  close(): Promise<void> {
    this.#closing ??= this.#release().finally(this.#onClosed);
    return this.#closing;
  }

  async #release(): Promise<void> {
    await this.turn?.cancel();
    clearTimeout(this.#idleTimer);
    await this.#session?.close().finally(() => this.#storeLateOutput().catch(this.#settings.onError));
  }

  /** No next message will hold what the agent said since its last turn, so that joins the last answer. */
  async #storeLateOutput(): Promise<void> {
    const { parts } = this.#asInterrupted();
    const answer = this.stored.messages.at(-1);
    if (!answer || parts.every(({ type }) => type === 'data-warning')) return;
    const current = await loadChat(this.#settings.store, this.stored.id);
    if (current?.updatedAt !== this.stored.updatedAt || current.messages.at(-1)?.id !== answer.id) return;
    await this.#save({ messages: this.#withAnswer({ ...answer, parts: [...answer.parts, ...parts] }) });
  }

  async #run(turn: ChatTurn, prompt: Prompt): Promise<void> {
    let { binding } = this.stored;
    let ending: Ending;
    const checkpoints = setInterval(() => this.#checkpoint(), CHECKPOINT_INTERVAL_MS);
    try {
      this.#session ??= await this.#resumeOrBegin(turn);
      if (binding !== this.#session.binding) await this.#save({ binding: this.#session.binding });
      ending = await turn.run(this.#session, prompt);
    } catch (error) {
      const wasStopped = !this.#session && turn.signal.aborted;
      if (!wasStopped) this.#settings.onError(error);
      ending = wasStopped ? { outcome: 'canceled', reason: 'not_dispatched' } : endingOfError(error);
      this.#isSessionLost ||= isSessionLost(error);
    }
    clearInterval(checkpoints);
    // Some agents cannot resume a conversation in which nothing was said.
    if (ending.reason !== 'not_dispatched') binding = this.stored.binding;
    const messages = this.#withAnswer(toMessage(turn.message.viewIfEnded(ending)));
    await this.#save({ binding, messages }).catch((error: unknown) => {
      this.#settings.onError(error);
      turn.message.warn('chat_not_stored', 'This answer could not be stored, and may be missing later.');
    });
    this.#finish(turn, ending);
  }

  #finish(turn: ChatTurn, ending: Ending): void {
    this.turn = undefined;
    this.#message = new LiveMessage();
    turn.end(ending);
    if (this.#isSessionLost || !this.#session) this.#closeUnasked();
    else this.#idleTimer = setTimeout(() => this.#closeUnasked(), this.#settings.limits.idleTimeoutMs);
  }

  #closeUnasked(): void {
    this.close().catch(this.#settings.onError);
  }

  /** Some agents keep nothing of a conversation until they have answered. Nothing is lost if such a one begins again. */
  async #resumeOrBegin(turn: ChatTurn): Promise<Session> {
    const { binding, messages, droppedIds } = this.stored;
    try {
      return await this.#open(turn.signal, binding);
    } catch (error) {
      const hasHistory = droppedIds.length > 0 || messages.slice(0, -1).some(mayHaveOutput);
      if (hasHistory || !RESUME_FAILURES.includes(codeOf(error))) throw error;
      const session = await this.#open(turn.signal, undefined);
      turn.message.warn('chat_started_afresh', 'The agent kept none of the earlier messages, so it starts afresh.');
      return session;
    }
  }

  async #open(stop: AbortSignal, binding: StoredChat['binding']): Promise<Session> {
    const { user, id: chatId } = this.stored;
    const options = await this.#settings.session({ user, chatId });
    const { permissions: preset = DEFAULT_PERMISSIONS, signal } = options;
    if (!PRESETS.includes(preset) || 'resume' in options)
      throw invalidOptions(`A chat's session takes no resume, and as permissions one of: ${PRESETS.join(', ')}.`);
    const ask: PermissionPolicy = async (request, context) => {
      if (await context.allowedBy(preset)) return 'allow';
      return this.turn?.approvals.ask(request, context) ?? 'deny';
    };

    // Once the session is open, a stop must cancel the turn alone.
    const opening = new AbortController();
    const abort = (): void => opening.abort();
    stop.throwIfAborted();
    stop.addEventListener('abort', abort);
    const session = await openSession({
      ...options,
      ...(binding && { resume: binding, fork: undefined }),
      permissions: preset === 'all' ? preset : ask,
      signal: signal ? AbortSignal.any([signal, opening.signal]) : opening.signal,
    }).finally(() => stop.removeEventListener('abort', abort));
    session.subscribe((event) => this.#hear(event));
    return session;
  }

  #hear(event: AgentEvent): void {
    if (event.type !== 'runtime.warning') {
      this.#message.add(event);
      return;
    }
    const { code, message } = event.payload;
    if (code === 'session_lost') {
      this.#isSessionLost = true;
      if (!this.turn) this.#closeUnasked();
    }
    if (LOSS_WARNINGS.includes(code)) return;
    // These quote what a tool or a delegate threw, which may hold secrets.
    const quotesError = code.endsWith('_failed');
    if (quotesError) this.#settings.onError(new Error(message));
    const hidden = { code, message: `Something failed on the server, whose log says more (${code}).` };
    this.#message.add(quotesError ? { ...event, payload: hidden } : event);
  }

  /** Stores the work so far, if there is any that is new. */
  #checkpoint(): void {
    const view = this.#message.view();
    if (view === this.#checkpointed) return;
    this.#checkpointed = view;
    this.#save({ messages: this.#withAnswer(this.#asInterrupted()) }).catch(this.#settings.onError);
  }

  /** What the store holds during a turn is what will be true if this process dies. */
  #asInterrupted(): ChatMessage {
    return toMessage(this.#message.viewIfEnded({ outcome: 'unknown' }));
  }

  #withAnswer(answer: ChatMessage): ChatMessage[] {
    return this.stored.messages.with(-1, answer);
  }

  /** Writes take turns, so that an old one cannot land on a newer one. */
  #save(change: Partial<StoredChat>): Promise<unknown> {
    this.stored = { ...this.stored, ...change, updatedAt: new Date().toISOString() };
    this.#saving = this.#saving.catch(ignore).then(() => this.#settings.store.set(this.stored.id, this.stored));
    return this.#saving;
  }
}

function mayHaveOutput({ role, parts, metadata }: ChatMessage): boolean {
  return role === 'assistant' && (metadata?.outcome === 'unknown' || parts.some(({ type }) => type !== 'data-warning'));
}
