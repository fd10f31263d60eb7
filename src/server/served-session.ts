import type * as acp from '@agentclientprotocol/sdk';
import { type Approval, type Entry, LiveSession, type Opening, type PromptEnding, Spending } from '../live/index.js';
import type { OpenSessionOptions, Session } from '../session/index.js';
import { onAbort } from '../support/deadline.js';
import { messageOf } from '../support/errors.js';
import { lastBytes, quote } from '../support/text.js';
import { askEditor } from './approvals.js';
import type { Backend, SessionPlan } from './backend.js';
import { fenced, fromPrompt } from './content.js';
import { Controls } from './controls.js';
import type { Editor } from './editor.js';
import { isInCopy } from './editor-offer.js';
import { invalidParams, responseTo } from './errors.js';
import { EventGate } from './event-gate.js';
import { APPLY, findOwnCommand, ownCommandsOf, runOwnCommand, showDiff } from './own-commands.js';
import { SessionView } from './session-view.js';
import type { Warnings } from './warnings.js';

const HISTORY_LIMITS = { maxEntries: 100_000, maxCharacters: 2 ** 25 };
const MAX_CHECK_OUTPUT_BYTES = 16 * 1024;
const HOW_CLOSED = { idle: 'closed while it was idle', lost: 'lost', closed: 'started again' };

export interface SessionSetup {
  readonly id: string;
  readonly cwd: string;
  readonly requestId: string | number;
  readonly editor: Editor;
  readonly backend: Backend;
  readonly plan: SessionPlan;
  /** The plan's options, with what the editor adds. */
  readonly options: OpenSessionOptions;
  readonly warnings: Warnings;
  readonly showsHistory: boolean;
}

/** One of the editor's sessions, with an agent of its own. */
export class ServedSession {
  readonly cwd: string;
  readonly warnings: Warnings;
  readonly #setup: SessionSetup;
  readonly #view: SessionView;
  readonly #live: LiveSession;
  readonly #spending = new Spending(undefined);
  readonly #questions = new Map<string, AbortController>();
  readonly #gate: EventGate;
  readonly #controls: Controls;
  /** Whether the editor has had the response that opens the session. */
  #isKnown = false;
  #canResume = false;
  #hasChanges = false;

  constructor(setup: SessionSetup) {
    const { editor, backend, plan } = setup;
    // Closing an agent that cannot resume would lose its conversation.
    const idleTimeoutMs = (): number | undefined =>
      this.#canResume ? backend.idleTimeoutMs(this.#hasChanges) : undefined;
    this.cwd = setup.cwd;
    this.warnings = setup.warnings;
    this.#setup = setup;
    this.#view = new SessionView(editor, setup.id);
    this.#gate = new EventGate(this.#view, editor.connection);
    this.#controls = new Controls(this.#view, editor, ownCommandsOf(plan), () =>
      this.#isKnown ? this.#live.session : undefined,
    );
    this.#live = new LiveSession({
      open: (opening) => this.#openAgent(opening),
      binding: plan.binding,
      beforePrompt: (session) => {
        this.#spending.left();
        return plan.beforePrompt(session);
      },
      pace: () => editor.connection.room(),
      get idleTimeoutMs() {
        return idleTimeoutMs();
      },
      onError: backend.onError,
    });
    this.#live.listen((entry) => this.#hear(entry));
  }

  async open(): Promise<acp.LoadSessionResponse> {
    const session = await this.#live.open();
    if (session.transcript) {
      // The transcript has these too.
      this.#gate.dropHeld();
      await this.#view.replay(session.transcript);
    }
    const described = await this.#controls.describe(session);
    // The response is written before this runs.
    setImmediate(() => {
      this.#isKnown = true;
      if (session.title) this.#view.send({ sessionUpdate: 'session_info_update', title: session.title });
      this.#gate.open();
      void this.#controls.refresh();
    });
    return described;
  }

  async prompt(prompt: readonly acp.ContentBlock[], signal: AbortSignal): Promise<acp.PromptResponse> {
    const { plan, warnings } = this.#setup;
    warnings.showTo((message) => this.#view.warn(message));
    const line = findOwnCommand(prompt, ownCommandsOf(plan));
    if (line !== undefined) {
      this.#view.say(await this.#live.use((session) => runOwnCommand(line, session)));
      return { stopReason: 'end_turn' };
    }
    if (findOwnCommand(prompt, [APPLY]) !== undefined && !this.#controls.offers(APPLY.name))
      throw invalidParams(
        'The agent works in the folder itself, so there is nothing to apply. For a private copy, add --isolate.',
      );
    const { text, attachments } = fromPrompt(prompt);
    // The person can stop a turn, and may leave an approval open overnight.
    const options = { ...plan.promptOptions, attachments, timeoutMs: Number.POSITIVE_INFINITY };
    const { id, ended } = this.#live.prompt(text, options);
    const unsubscribe = onAbort(signal, () => void this.#live.cancel(id));
    const ending = await ended.finally(unsubscribe);
    await this.#controls.refresh();
    return responseTo(ending);
  }

  cancel(): void {
    const { running, queue } = this.#live.state;
    for (const prompt of [...queue, running]) if (prompt) void this.#live.cancel(prompt.id);
  }

  async configure(name: string, value: string | boolean): Promise<acp.SessionConfigOption[]> {
    await this.#live.configure({ config: { [name]: value } });
    await this.#controls.refresh();
    return this.#controls.described.configOptions ?? [];
  }

  async setMode(modeId: string): Promise<void> {
    const mode = this.#controls.mode;
    if (!mode) throw invalidParams('The agent has no modes.');
    await this.configure(mode.name, modeId);
  }

  close(): Promise<void> {
    return this.#live.close();
  }

  async #openAgent({ resume, permissions, signal }: Opening): Promise<Session> {
    const { id: sessionId, requestId, editor, plan, options, showsHistory } = this.#setup;
    const session = await this.#spending.open(options.budget, (budget) =>
      plan.open({
        ...options,
        ...{ resume, signal, budget },
        permissions: plan.asks ? permissions(plan.preset) : plan.preset,
        host: { ...options.host, ...editor.questions(() => (this.#isKnown ? { sessionId } : { requestId })) },
        transcript: showsHistory && !this.#isKnown ? HISTORY_LIMITS : undefined,
        trackChanges: isInCopy(plan) || plan.isRemote ? undefined : { optional: true },
        onSettingsChange: () => this.#controls.refreshSoon(),
      }),
    );
    this.#canResume = session.agent.capabilities.sessions.resume;
    return session;
  }

  #endTurn(ending: PromptEnding): void {
    this.#view.endTurn();
    if (ending.kind === 'not_sent') return;
    const { changes = [], patch, denials = [] } = ending.kind === 'result' ? ending.result : ending.soFar;
    const verification = ending.kind === 'result' ? ending.result.verification : undefined;
    const { asks, preset } = this.#setup.plan;
    this.#hasChanges ||= changes.length > 0;
    // The record ends with a lost agent, so `/diff` would come too late.
    if (ending.kind === 'unknown' && changes.length > 0) this.#view.say(`\n\n${showDiff({ changes, patch })}`);
    if (ending.kind === 'unknown') this.#noteEndOfUndo('lost');
    if (verification && verification.exitCode !== 0) {
      const output = fenced(lastBytes(verification.output, MAX_CHECK_OUTPUT_BYTES));
      this.#view.say(`\n\nThe check failed with exit code ${verification.exitCode}:\n\n${output}`);
    }
    for (const { title, reason } of asks ? [] : denials)
      this.#view.warn(
        `The preset "${preset}" denied ${quote(title)}. To be asked instead, add --ask.${reason ? ` ${reason}` : ''}`,
      );
  }

  #hear(entry: Entry): void {
    this.#spending.hear(entry);
    if (entry.type === 'event') this.#gate.pass(entry.event, this.#questions.size > 0);
    else if (entry.type === 'approval.asked') void this.#ask(entry.approval);
    else if (entry.type === 'approval.settled') this.#questions.get(entry.approvalId)?.abort();
    else if (entry.type === 'prompt.ended') this.#endTurn(entry.ending);
    else if (entry.type === 'session.closed') this.#noteEndOfUndo(entry.cause);
  }

  #noteEndOfUndo(cause: keyof typeof HOW_CLOSED): void {
    if (this.#hasChanges)
      this.warnings.addForNextPrompt(`The agent was ${HOW_CLOSED[cause]}, so earlier turns can no longer be undone.`);
    this.#hasChanges = false;
  }

  async #ask(approval: Approval): Promise<void> {
    const withdrawal = new AbortController();
    this.#questions.set(approval.id, withdrawal);
    const answer = await askEditor(this.#setup.editor, this.#setup.id, approval, withdrawal.signal).catch(
      (error: unknown) => {
        if (!withdrawal.signal.aborted) this.#view.warn(`An approval was denied. ${messageOf(error)}`);
        return { approved: false };
      },
    );
    this.#questions.delete(approval.id);
    this.#live.answer(approval.id, answer);
  }
}
