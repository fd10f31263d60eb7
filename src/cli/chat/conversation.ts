import { AgentOutcomeUnknownError, type PermissionPreset, type Turn, type TurnResult } from '../../session/index.js';
import { onAbort } from '../../support/deadline.js';
import { codeOf } from '../../support/errors.js';
import type { AgentLog } from '../agent-log.js';
import { failureOfBudget } from '../budget-flags.js';
import type { CommandSession, TurnOfOthers } from '../command-session.js';
import { agentFolderOf, wantsCopy } from '../copies/isolate-flags.js';
import { CommandError, EXIT, showFailure } from '../failures.js';
import { interruptHooks, stop, stopSignal } from '../interrupts.js';
import { reachSession } from '../reach-session.js';
import { permissionsOf, type SessionFlags } from '../session-flags.js';
import { abandoned, detached, failureOfTurn } from '../turn-verdict.js';
import { showVerification, verificationOf } from '../verify-flags.js';
import { AnswerView } from '../view/answer-view.js';
import { showDenials } from '../view/denials.js';
import { ProgressView } from '../view/progress-view.js';
import { screen } from '../view/screen.js';
import { briefLine, paint, safeLine, safeText } from '../view/style.js';
import { showTurn } from '../view/turn-view.js';
import { ChatFooter } from './chat-footer.js';
import { confirmDiscard, leaveCopy } from './copy-commands.js';
import { MarkdownView } from './markdown-view.js';
import { completeMention, mentionedFiles } from './mentions.js';
import { MessageQueue } from './message-queue.js';
import { showOpening } from './opening.js';
import { listCommands, runOwnCommand } from './own-commands.js';
import { rememberingApprovals } from './session-approvals.js';
import { TurnChanges } from './turn-changes.js';

const ENDS_THE_CHAT: readonly unknown[] = ['session_unusable', 'budget_exceeded'];
/** These only show something, so they need not wait for the turn. */
const RUN_AT_ONCE = ['/help', '/settings', '/diff'];

/** Opens the session that the flags describe, and talks until the person leaves. */
export async function converse(flags: SessionFlags, log: AgentLog): Promise<void> {
  let chat: Chat | undefined;
  let opened: CommandSession | undefined;
  const use = (session: CommandSession, beforePrompt: () => Promise<void>): Promise<void> => {
    opened = session;
    showOpening(session);
    const changes = new TurnChanges(session.workspace, { isShared: session.owner !== undefined });
    const permissions = session.owner?.permissions ?? permissionsOf(flags);
    chat = new Chat({ session, beforePrompt, changes, flags, permissions, log });
    return chat.run();
  };
  try {
    await reachSession(flags, log, 'text', use, {
      isChat: true,
      approve: rememberingApprovals(() => (opened ? agentFolderOf(opened) : '')),
      transcript: { maxEntries: 50 },
      trackChanges: wantsCopy(flags) ? true : { optional: true },
    });
  } finally {
    if (opened) await leaveCopy(opened, chat?.discardsCopy === true);
  }
}

interface ChatSetup {
  readonly session: CommandSession;
  readonly beforePrompt: () => Promise<void>;
  readonly changes: TurnChanges;
  readonly flags: SessionFlags;
  readonly permissions: PermissionPreset | 'ask';
  readonly log: AgentLog;
}

class Chat {
  readonly #setup: ChatSetup;
  readonly #queue = new MessageQueue();
  readonly #answer = newAnswerView();
  readonly #activity = newAnswerView();
  readonly #footer: ChatFooter;
  /** The workspace, if it is on this machine. */
  readonly #folder: string | undefined;
  #firstAttachments: readonly string[];
  #isBusy = false;
  #turn: Turn | undefined;
  #plan = '';
  /** The person has agreed to `/discard`, which is done once the agent has gone. */
  discardsCopy = false;

  constructor(setup: ChatSetup) {
    const { binding, workspace } = setup.session;
    this.#setup = setup;
    this.#folder = binding.location === undefined ? workspace.path : undefined;
    this.#firstAttachments = setup.flags.attach ?? [];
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

  async run(): Promise<void> {
    let lost: unknown;
    this.#showActivity().catch((error: unknown) => {
      lost = error;
      stop(new CommandError('agent_lost', 'The agent has gone.', EXIT.failed));
    });
    const close = (): void => {
      this.#activity.end();
      this.#footer.close();
      this.#queue.close();
    };
    screen.footer = this.#footer;
    this.#footer.resume();
    const unsubscribe = onAbort(stopSignal, close);
    try {
      for (let line = await this.#next(); line !== undefined && line !== '/exit'; line = await this.#next()) {
        await this.#handle(line);
        if (this.discardsCopy) break;
      }
    } finally {
      unsubscribe();
      close();
    }
    if (lost) throw lost;
    const { owner } = this.#setup.session;
    if (owner) screen.note(safeLine(`The session goes on. To end it: acp-host sessions stop ${owner.name}`));
  }

  #next(): Promise<string | TurnOfOthers | undefined> {
    this.#isBusy = false;
    screen.refresh();
    if (!screen.canRedraw) this.#footer.editor.prompt();
    return this.#queue.take(this.#setup.session.owner);
  }

  #receive(text: string): void {
    const { session, log } = this.#setup;
    if (text === '/exit' && session.owner) stop(detached);
    else if (this.#isBusy && RUN_AT_ONCE.includes(text))
      this.#runOwn(text).catch((error: unknown) => log.explain(error));
    else if (text !== '') this.#queue.add(text, session.agent.features.steer ? this.#turn : undefined);
  }

  async #handle(line: string | TurnOfOthers): Promise<void> {
    this.#isBusy = true;
    this.#activity.end();
    try {
      if (typeof line !== 'string') await this.#watchTurn(line);
      else if (line === '/discard') this.discardsCopy = await confirmDiscard(this.#setup.session);
      else if (!(await this.#runOwn(line))) await this.#takeTurn(line);
    } catch (error) {
      if (codeOf(error) === detached.code) return;
      if (error instanceof AgentOutcomeUnknownError || ENDS_THE_CHAT.includes(codeOf(error))) throw error;
      this.#setup.log.explain(error);
    }
  }

  #runOwn(line: string): Promise<boolean> {
    if (screen.canRedraw) showMessage(line);
    return runOwnCommand(line, this.#setup.session, this.#setup.changes);
  }

  #takeTurn(text: string): Promise<void> {
    const { session, beforePrompt, flags } = this.#setup;
    return this.#runTurn(text, async (signal) => {
      const mentioned = this.#folder === undefined ? [] : await mentionedFiles(text, this.#folder);
      if (mentioned.length > 0) screen.note(paint('dim', `Attached: ${briefLine(mentioned.join(', '))}`));
      if (signal.aborted) return undefined;
      await beforePrompt();
      const attachments = [...this.#firstAttachments, ...mentioned];
      this.#firstAttachments = [];
      return session.prompt(text, {
        ...verificationOf(flags),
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
      this.#setup.changes.noteTurn(text, result);
      showEnding(result, this.#setup);
    } finally {
      unsubscribe();
      screen.status(undefined);
      interruptHooks.onCtrlC = undefined;
    }
  }

  async #follow(turn: Turn): Promise<TurnResult> {
    const { flags } = this.#setup;
    const onPlan = (plan: string): void => {
      this.#plan = plan;
      screen.refresh();
    };
    this.#turn = turn;
    interruptHooks.onForcedExit = () => showFailure(abandoned).exitCode;
    try {
      return await showTurn(turn, 'text', {
        verbose: flags.verbose,
        reasoning: true,
        asking: this.#setup.permissions === 'ask',
        answer: this.#answer,
        onPlan: screen.canRedraw ? onPlan : undefined,
      });
    } finally {
      if (this.#plan) screen.note(this.#plan);
      this.#plan = '';
      this.#turn = interruptHooks.onForcedExit = undefined;
    }
  }

  async #complete(line: string): Promise<[string[], string]> {
    if (!/^\/\S*$/.test(line)) return this.#folder === undefined ? [[], ''] : completeMention(line, this.#folder);
    const names = (await listCommands(this.#setup.session)).map(([name = '']) => name);
    return [names.filter((name) => name.startsWith(line)), line];
  }

  /** Some agents speak again after a turn, when a background job ends. */
  async #showActivity(): Promise<void> {
    const views = [this.#activity, new ProgressView({ verbose: this.#setup.flags.verbose })];
    for await (const event of this.#setup.session.watchActivity()) {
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

function showEnding(result: TurnResult, { flags, permissions }: ChatSetup): void {
  showDenials(result, permissions);
  showVerification(result, flags, 'text');
  const overspent = failureOfBudget(result);
  if (overspent) throw overspent;
  const failure = failureOfTurn(result);
  if (result.outcome === 'canceled')
    screen.note(paint('yellow', result.cancelRequested ? 'Canceled.' : `${failure?.message}`));
  else if (failure) throw failure;
}
