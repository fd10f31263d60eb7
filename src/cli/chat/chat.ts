import { AgentOutcomeUnknownError, type Turn, type TurnResult } from '../../session/index.js';
import { onAbort } from '../../support/deadline.js';
import { codeOf } from '../../support/errors.js';
import type { AgentLog } from '../agent-log.js';
import type { TurnOfOthers } from '../command-session.js';
import { CommandError, EXIT, showFailure } from '../failures.js';
import { interruptHooks, stop, stopSignal } from '../interrupts.js';
import { abandoned, detached } from '../turn-verdict.js';
import { verificationOf } from '../verify-flags.js';
import { AnswerView } from '../view/answer-view.js';
import { ProgressView } from '../view/progress-view.js';
import { screen } from '../view/screen.js';
import { briefLine, paint, safeLine, safeText } from '../view/style.js';
import { showTurn } from '../view/turn-view.js';
import { ChatFooter } from './chat-footer.js';
import { showEnding } from './ending.js';
import { MarkdownView } from './markdown-view.js';
import { completeMention, mentionedFiles } from './mentions.js';
import { MessageQueue } from './message-queue.js';
import { listCommands, runOwnCommand } from './own-commands.js';
import type { ChatState, Opened } from './state.js';

const ENDS_THE_CHAT: readonly unknown[] = ['session_unusable', 'budget_exceeded'];
/** These only show something, so they need not wait for the turn. */
const RUN_AT_ONCE = ['/help', '/status', '/permissions', '/settings', '/diff'];

/** The screen and the keyboard of a chat. They outlast a restart of the agent. */
export class Chat {
  readonly #state: ChatState;
  readonly #log: AgentLog;
  #opened: Opened;
  readonly #queue = new MessageQueue();
  readonly #answer = newAnswerView();
  readonly #activity = newAnswerView();
  readonly #footer: ChatFooter;
  #firstAttachments: readonly string[];
  #isBusy = false;
  #turn: Turn | undefined;
  #plan = '';
  /** Claude sends its plan again with each turn, changed or not. */
  #printedPlan = '';

  constructor(opened: Opened, state: ChatState, log: AgentLog) {
    this.#opened = opened;
    this.#state = state;
    this.#log = log;
    this.#firstAttachments = state.flags.attach ?? [];
    this.#footer = new ChatFooter(
      {
        complete: (line) => this.#complete(line),
        onMessage: (text) => this.#receive(text),
        onEnd: () => {
          this.#receive('/exit');
          // Ctrl-C can still empty the queue, and then the chat goes on.
          this.#footer.resume();
        },
      },
      () => ({
        above: [...[this.#activity, this.#answer].map((view) => ('preview' in view ? view.preview : '')), this.#plan],
        below: this.#queue.rows,
        isBusy: this.#isBusy,
      }),
    );
  }

  /** Talks until the person leaves, or the agent must be restarted. */
  async run(opened: Opened): Promise<void> {
    this.#opened = opened;
    const state = this.#state;
    let lost: unknown;
    let isOver = false;
    this.#showActivity().catch((error: unknown) => {
      if (isOver) return;
      lost = error;
      stop(new CommandError('agent_lost', 'The agent has gone.', EXIT.failed));
    });
    screen.footer = this.#footer;
    this.#footer.resume();
    const unsubscribe = onAbort(stopSignal, () => this.close());
    try {
      for (let line = await this.#next(); line !== undefined && line !== '/exit'; line = await this.#next()) {
        await this.#handle(line);
        if (state.discardsCopy || state.nextPolicy) break;
      }
    } finally {
      isOver = true;
      unsubscribe();
      if (!state.nextPolicy) this.close();
    }
    if (lost) throw lost;
    const { owner } = opened.session;
    if (owner) screen.note(safeLine(`The session goes on. To end it: acp-host sessions stop ${owner.name}`));
  }

  close(): void {
    this.#activity.end();
    this.#footer.close();
    this.#queue.close();
  }

  /** The workspace, if it is on this machine. */
  get #folder(): string | undefined {
    const { binding, workspace } = this.#opened.session;
    return binding.location === undefined ? workspace.path : undefined;
  }

  #next(): Promise<string | TurnOfOthers | undefined> {
    this.#isBusy = false;
    screen.refresh();
    if (!screen.canRedraw) this.#footer.editor.prompt();
    return this.#queue.take(this.#opened.session.owner);
  }

  #receive(text: string): void {
    const { session } = this.#opened;
    if (text === '/exit' && session.owner) stop(detached);
    else if (this.#isBusy && !this.#state.nextPolicy && RUN_AT_ONCE.includes(text))
      this.#runOwn(text).catch((error: unknown) => this.#log.explain(error));
    else if (text !== '') this.#queue.add(text, session.agent.features.steer ? this.#turn : undefined);
  }

  async #handle(line: string | TurnOfOthers): Promise<void> {
    this.#isBusy = true;
    this.#activity.end();
    try {
      if (typeof line !== 'string') await this.#watchTurn(line);
      else {
        const prompt = await this.#runOwn(line);
        if (prompt !== undefined) await this.#takeTurn(prompt);
      }
    } catch (error) {
      if (codeOf(error) === detached.code) return;
      if (error instanceof AgentOutcomeUnknownError || ENDS_THE_CHAT.includes(codeOf(error))) throw error;
      this.#log.explain(error);
    }
  }

  #runOwn(line: string): Promise<string | undefined> {
    if (screen.canRedraw) showMessage(line);
    return runOwnCommand(line, this.#opened, this.#state);
  }

  #takeTurn(text: string): Promise<void> {
    const { session, beforePrompt } = this.#opened;
    return this.#runTurn(text, async (signal) => {
      const mentioned = this.#folder === undefined ? [] : await mentionedFiles(text, this.#folder);
      if (mentioned.length > 0) screen.note(paint('dim', `Attached: ${briefLine(mentioned.join(', '))}`));
      if (signal.aborted) return undefined;
      await beforePrompt();
      const attachments = [...this.#firstAttachments, ...mentioned];
      this.#firstAttachments = [];
      return session.prompt(text, {
        ...verificationOf(this.#state.flags),
        attachments,
        signal,
        timeoutMs: Number.POSITIVE_INFINITY,
      });
    });
  }

  /** Ctrl-C cancels another client's turn too. The end of this chat does not. */
  #watchTurn({ text, turn }: TurnOfOthers): Promise<void> {
    showMessage(text);
    return this.#runTurn(text, async (signal) => {
      onAbort(signal, () => stopSignal.aborted || void turn.cancel());
      return turn;
    });
  }

  async #runTurn(text: string, begin: (signal: AbortSignal) => Promise<Turn | undefined>): Promise<void> {
    const canceled = new AbortController();
    const unsubscribe = onAbort(stopSignal, () => canceled.abort());
    interruptHooks.onCtrlC = () => {
      interruptHooks.onCtrlC = undefined;
      screen.note(paint('dim', 'Canceling. Ctrl-C again exits.'));
      this.#queue.drop();
      canceled.abort();
      return true;
    };
    try {
      screen.status('Working');
      const turn = await begin(canceled.signal);
      if (!turn) return screen.note(paint('yellow', 'Canceled.'));
      const result = await this.#follow(turn);
      const { session, changes } = this.#opened;
      changes.noteTurn(text, result);
      this.#state.noteTurn(result, session);
      showEnding(result, session, this.#state.flags);
    } finally {
      unsubscribe();
      screen.status(undefined);
      interruptHooks.onCtrlC = undefined;
    }
  }

  async #follow(turn: Turn): Promise<TurnResult> {
    const onPlan = (plan: string): void => {
      this.#plan = plan === this.#printedPlan ? '' : plan;
      screen.refresh();
    };
    this.#turn = turn;
    interruptHooks.onForcedExit = () => showFailure(abandoned).exitCode;
    try {
      return await showTurn(turn, 'text', {
        verbose: this.#state.flags.verbose,
        reasoning: true,
        onEvent: (event) => this.#state.usage.hear(event),
        answer: this.#answer,
        onPlan: screen.canRedraw ? onPlan : this.#printPlan,
      });
    } finally {
      if (this.#plan) this.#printPlan(this.#plan);
      this.#plan = '';
      this.#turn = interruptHooks.onForcedExit = undefined;
    }
  }

  readonly #printPlan = (plan: string): void => {
    if (plan !== this.#printedPlan) screen.note(plan);
    this.#printedPlan = plan;
  };

  async #complete(line: string): Promise<[string[], string]> {
    if (!/^\/\S*$/.test(line)) return this.#folder === undefined ? [[], ''] : completeMention(line, this.#folder);
    const names = (await listCommands(this.#opened.session)).map(([name = '']) => name);
    return [names.filter((name) => name.startsWith(line)), line];
  }

  /** Some agents speak again after a turn, when a background job ends. */
  async #showActivity(): Promise<void> {
    const views = [this.#activity, new ProgressView({ verbose: this.#state.flags.verbose, onPlan: this.#printPlan })];
    for await (const event of this.#opened.session.watchActivity()) {
      for (const view of views) view.show(event);
      if (screen.isBackedUp) await screen.catchUp(stopSignal);
    }
  }
}

function showMessage(text: string): void {
  screen.note(`${paint('cyan', '›')} ${paint('bold', safeText(text))}`);
}

/** An answer that is redirected to a file stays as the agent wrote it. */
function newAnswerView(): MarkdownView | AnswerView {
  return process.stdout.isTTY && screen.canRedraw ? new MarkdownView() : new AnswerView();
}
