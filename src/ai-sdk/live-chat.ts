import { isDeepStrictEqual } from 'node:util';
import { type Approval, type Entry, LiveSession, type PromptEnding, Spending } from '../live/index.js';
import { isSlashCommand } from '../session/context/first-prompt.js';
import type { AgentEvent, Session } from '../session/index.js';
import { asNotice } from '../session/undo-notice.js';
import { settleAll } from '../support/cleanup.js';
import { ChatRecord } from './chat-record.js';
import { ChatTurn } from './chat-turn.js';
import { actInSession, type UndoStacks } from './chat-workspace.js';
import { BUDGET_PASSED, errorOfFailedTurn, toEnding } from './endings.js';
import { withTurn } from './history.js';
import { LiveMessage } from './live-message.js';
import { type Ending, toMessage, type ViewSource } from './message.js';
import { openChatSession } from './opening.js';
import type { Settings } from './options.js';
import type { Prompt, WorkspaceAction } from './requests.js';
import type { StoredChat } from './store.js';

const CHECKPOINT_INTERVAL_MS = 10_000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 60_000;
const MAX_APPROVAL_CHARACTERS = 2 ** 20;
/** These quote what a tool or a delegate threw, which may hold secrets, or name the server's files and variables. */
const PRIVATE_WARNING = /_failed$|^sandbox_(?!host_refused|settings_planted)|^changes_incomplete$|^workspace_kept$/;

/** A chat while it has a session. It turns the live session's entries into messages, and stores them. */
export class LiveChat {
  readonly #settings: Settings;
  readonly #onClosed: () => void;
  readonly #record: ChatRecord;
  readonly #spending: Spending;
  readonly #live: LiveSession;
  turn: ChatTurn | undefined;
  /** What the agent says between turns begins its next message. */
  #message = new LiveMessage();
  #stacks: UndoStacks = { undo: [], redo: [] };
  /** A session tells the agent of its own undos. These are of the sessions before it. */
  #inheritedUntold: StoredChat['untold'];
  #checkpointed = { changeCount: 0, atMs: 0 };
  #retryTimer: NodeJS.Timeout | undefined;
  #closing: Promise<void> | undefined;

  constructor(stored: StoredChat, settings: Settings, onClosed: () => void) {
    this.#settings = settings;
    this.#onClosed = onClosed;
    this.#record = new ChatRecord(settings.store, stored);
    this.#spending = new Spending(stored.spent);
    const onFreshStart = (): void =>
      this.#message.warn('chat_started_afresh', 'The agent kept none of the earlier messages, so it starts afresh.');
    this.#live = new LiveSession({
      open: (opening) =>
        openChatSession(settings, { ...opening, chat: this.stored, spending: this.#spending, onFreshStart }),
      binding: stored.binding,
      beforePrompt: (session) => this.#beforePrompt(session),
      idleTimeoutMs: settings.limits.idleTimeoutMs,
      approvalTimeoutMs: settings.limits.approvalTimeoutMs,
      onError: settings.onError,
    });
    this.#live.listen((entry) => this.#hear(entry));
  }

  get stored(): StoredChat {
    return this.#record.chat;
  }

  get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  get hasSession(): boolean {
    return !this.isClosing && this.#live.session !== undefined;
  }

  get mayBeClosed(): boolean {
    return this.turn === undefined && this.#record.isSaved;
  }

  /** If another handler has gone on with the chat, this agent has missed that, and must not answer again. */
  async closeIfStale(): Promise<void> {
    // A store that cannot be read fails the next write, which checks again.
    const isStale = !this.turn && (await this.#record.isStale().catch(() => false));
    if (isStale && !this.turn) await this.close();
  }

  /** Resolves once the message is stored. If that fails, the agent does not get it. */
  async send(prompt: Prompt): Promise<ViewSource> {
    const turn = new ChatTurn(this.#live, this.#message);
    const before = this.stored;
    this.turn = turn;
    try {
      await this.#record.save(withTurn(before, prompt.message, turn.message.asInterrupted()));
    } catch (error) {
      this.#record.chat = before;
      this.#message = new LiveMessage();
      this.#finish(turn, toEnding({ kind: 'not_sent', error: { code: 'chat_not_stored', message: '' } }));
      throw error;
    }
    void this.#run(turn, prompt);
    return turn.message;
  }

  act(action: WorkspaceAction): Promise<object> {
    return this.#live
      .use(({ workspace }) => actInSession(action, { workspace, stacks: this.#stacks, record: this.#record }))
      .finally(() => this.#rest());
  }

  close(): Promise<void> {
    clearTimeout(this.#retryTimer);
    this.#closing ??= settleAll([this.#live.close(), this.turn?.cancel()])
      .finally(() => this.#saveLast())
      .finally(this.#onClosed);
    return this.#closing;
  }

  async #beforePrompt({ binding, workspace }: Session): Promise<void> {
    this.#spending.left();
    this.#message.copyFolder = workspace.id && workspace.path;
    if (binding !== this.stored.binding) await this.#record.save({ binding, spent: this.#spending.total });
  }

  async #run(turn: ChatTurn, { text, attachments }: Prompt): Promise<void> {
    const { message } = turn;
    this.#checkpointed = { changeCount: message.changeCount, atMs: 0 };
    const checkpoints = setInterval(() => this.#checkpoint(), CHECKPOINT_INTERVAL_MS);
    if (!this.hasSession) this.#inheritedUntold = this.stored.untold;
    const canTell = !isSlashCommand([{ type: 'text', text }]);
    const notice = canTell && this.#inheritedUntold ? asNotice(this.#inheritedUntold) : '';
    const ended = this.isClosing
      ? ({ kind: 'not_sent' } as const)
      : await this.#live.prompt(notice + text, { attachments }).ended;
    clearInterval(checkpoints);
    this.#conclude(message, ended);
    this.#message = new LiveMessage();

    const ending = toEnding(ended);
    const answer = this.#record.withAnswer(toMessage(message.viewIfEnded(ending)));
    // Some agents keep only completed turns.
    const isTold = canTell && ending.outcome === 'completed';
    if (isTold) this.#inheritedUntold = undefined;
    const untold = isTold ? undefined : this.stored.untold;
    const change = { ...answer, untold, binding: this.#live.binding, spent: this.#spending.total };
    await this.#record.save(change).catch((error) => {
      this.#settings.onError(error);
      message.warn('chat_not_stored', 'This answer could not be stored yet, and may be missing later.');
    });
    this.#finish(turn, ending);
  }

  #conclude(message: LiveMessage, ended: PromptEnding): void {
    if (ended.kind === 'not_sent') return;
    const { changes = [], patch } = ended.kind === 'result' ? ended.result : ended.soFar;
    if (changes.length > 0) message.showChanges(changes, patch);
    if (ended.kind !== 'result') return;
    if (changes.length > 0) this.#stacks = { undo: [...this.#stacks.undo, message.id], redo: [] };
    if (ended.result.budgetExceeded) message.warn('chat_budget_passed', BUDGET_PASSED);
    if (ended.result.outcome === 'failed') this.#settings.onError(errorOfFailedTurn(this.stored.id, ended.result));
  }

  #finish(turn: ChatTurn, ending: Ending): void {
    this.turn = undefined;
    turn.end(ending);
    this.#rest();
  }

  /** Between turns, a chat stays in memory while it has a session, or something that the store has yet to take. */
  #rest(retryMs = FIRST_RETRY_MS): void {
    clearTimeout(this.#retryTimer);
    if (this.turn || this.isClosing) return;
    const retry = (): Promise<void> =>
      this.closeIfStale()
        .then(() => (this.isClosing ? undefined : this.#record.flush()))
        .catch(this.#settings.onError)
        .then(() => this.#rest(Math.min(2 * retryMs, LONGEST_RETRY_MS)));
    if (!this.#record.isSaved) this.#retryTimer = setTimeout(retry, retryMs);
    else if (!this.hasSession) this.close().catch(this.#settings.onError);
  }

  /** No next message will hold what the agent said since its last turn, so that joins the last answer. */
  async #saveLast(): Promise<void> {
    const { parts } = this.#message.asInterrupted();
    const answer = parts.some(({ type }) => type !== 'data-warning') ? this.stored.messages.at(-1) : undefined;
    const spent = this.#spending.total;
    if (!answer && this.#record.isSaved && isDeepStrictEqual(spent, this.stored.spent)) return;
    if (await this.#record.isStale()) return;
    const late = answer && this.#record.withAnswer({ ...answer, parts: [...answer.parts, ...parts] });
    await this.#record.save({ ...late, spent });
  }

  #hear(entry: Entry): void {
    this.#spending.hear(entry);
    if (entry.type === 'event') this.#message.add(this.#forBrowser(entry.event));
    else if (entry.type === 'approval.settled') this.#message.settle(entry.approvalId, entry.settlement);
    else if (entry.type === 'approval.asked') this.#ask(entry.approval);
    else if (entry.type === 'session.closed') {
      this.#stacks = { undo: [], redo: [] };
      this.#rest();
    }
  }

  #ask(approval: Approval): void {
    if (JSON.stringify(approval.request.subject).length > MAX_APPROVAL_CHARACTERS) {
      this.#message.warn('approval_too_large', 'An approval was denied, because it is too large to show in full.');
      this.#live.answer(approval.id, { approved: false });
      return;
    }
    this.#message.ask(approval);
    // A store that takes only whole chats must not get one for each of many approvals.
    if (this.#record.canAppend || Date.now() - this.#checkpointed.atMs >= CHECKPOINT_INTERVAL_MS) this.#checkpoint();
  }

  #forBrowser(event: AgentEvent): AgentEvent {
    if (event.type !== 'runtime.warning' || !PRIVATE_WARNING.test(event.payload.code)) return event;
    const { code, message } = event.payload;
    this.#settings.onError(new Error(message));
    return {
      ...event,
      payload: { code, message: `Something went wrong on the server, whose log says more (${code}).` },
    };
  }

  /** Stores the work so far, if there is any that is new. */
  #checkpoint(): void {
    const { changeCount } = this.#message;
    if (changeCount === this.#checkpointed.changeCount && this.#record.isSaved) return;
    this.#checkpointed = { changeCount, atMs: Date.now() };
    this.#record.saveProgress(this.#message.asInterrupted(), this.#spending.total).catch(this.#settings.onError);
  }
}
