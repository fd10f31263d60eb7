import type * as acp from '@agentclientprotocol/sdk';
import { type Approval, type Entry, LiveSession, type Opening, Spending } from '../live/index.js';
import type { AgentEvent, OpenSessionOptions, Session, SessionSetting } from '../session/index.js';
import { ignore } from '../support/cleanup.js';
import { onAbort } from '../support/deadline.js';
import { messageOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import { askEditor } from './approvals.js';
import type { Backend, SessionPlan } from './backend.js';
import { fromPrompt } from './content.js';
import type { Editor } from './editor.js';
import { isInCopy } from './editor-offer.js';
import { invalidParams, responseTo } from './errors.js';
import { findOwnCommand, ownCommandsOf, runOwnCommand } from './own-commands.js';
import { SessionView } from './session-view.js';
import { describeSettings, modeAmong } from './settings.js';
import type { Warnings } from './warnings.js';

const HISTORY_LIMITS = { maxEntries: 100_000, maxCharacters: 2 ** 25 };
/** Between turns an agent cannot be held back, so past this backlog its events are counted instead. */
const MAX_WAITING_BYTES = 4 * 2 ** 20;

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
  readonly #setup: SessionSetup;
  readonly #view: SessionView;
  readonly #live: LiveSession;
  readonly #spending = new Spending(undefined);
  readonly #questions = new Map<string, AbortController>();
  /** As last sent, by the kind of update. */
  readonly #sent = new Map<string, string>();
  /** An editor drops the updates of a session that it does not know yet, so until then they wait here. */
  #early: AgentEvent[] | undefined = [];
  #settings: readonly SessionSetting[] = [];
  #canResume = false;
  #isRefreshDue = false;
  #skipped = 0;

  constructor(setup: SessionSetup) {
    const { editor, backend, plan } = setup;
    const idleTimeoutMs = (): number | undefined => (this.#canResume ? backend.idleTimeoutMs : undefined);
    this.cwd = setup.cwd;
    this.#setup = setup;
    this.#view = new SessionView(editor, setup.id);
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
      this.#early = [];
      await this.#view.replay(session.transcript);
    }
    const described = await this.#readSettings(session);
    for (const update of updatesOf(described)) this.#sent.set(update.sessionUpdate, JSON.stringify(update));
    // The response is written before this runs.
    setImmediate(() => this.#announce(session));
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
    const { text, attachments } = fromPrompt(prompt);
    // The person can stop a turn, and may leave an approval open overnight.
    const options = { ...plan.promptOptions, attachments, timeoutMs: Number.POSITIVE_INFINITY };
    const { id, ended } = this.#live.prompt(text, options);
    const unsubscribe = onAbort(signal, () => void this.#live.cancel(id));
    const ending = await ended.finally(unsubscribe);
    for (const { title, reason = '' } of ending.kind === 'result' && !plan.asks ? ending.result.denials : [])
      this.#view.warn(
        `The preset "${plan.preset}" denied ${quote(title)}. To be asked instead, add --ask. ${reason}`.trim(),
      );
    await this.#refresh();
    return responseTo(ending);
  }

  cancel(): void {
    const { running, queue } = this.#live.state;
    for (const prompt of [...queue, running]) if (prompt) void this.#live.cancel(prompt.id);
  }

  async configure(name: string, value: string | boolean): Promise<acp.SessionConfigOption[]> {
    await this.#live.configure({ config: { [name]: value } });
    await this.#refresh();
    return describeSettings(this.#settings, this.#setup.editor.takesBooleans).configOptions ?? [];
  }

  async setMode(modeId: string): Promise<void> {
    const mode = modeAmong(this.#settings);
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
        host: { ...options.host, ...editor.questions(() => (this.#early ? { requestId } : { sessionId })) },
        transcript: showsHistory && this.#early ? HISTORY_LIMITS : undefined,
        trackChanges: isInCopy(plan) || plan.isRemote ? undefined : { optional: true },
        onSettingsChange: () => this.#refreshSoon(),
      }),
    );
    this.#canResume = session.agent.capabilities.sessions.resume;
    return session;
  }

  #announce({ title }: Session): void {
    const early = this.#early ?? [];
    this.#early = undefined;
    if (title) this.#view.send({ sessionUpdate: 'session_info_update', title });
    for (const event of early) this.#show(event);
    void this.#refresh();
  }

  #hear(entry: Entry): void {
    this.#spending.hear(entry);
    if (entry.type === 'event') this.#show(entry.event);
    else if (entry.type === 'approval.asked') void this.#ask(entry.approval);
    else if (entry.type === 'approval.settled') this.#questions.get(entry.approvalId)?.abort();
    else if (entry.type === 'prompt.ended') this.#view.endTurn();
    else if (entry.type === 'session.closed' && entry.cause === 'lost')
      this.#setup.warnings.addForNextPrompt(
        'The agent ended unexpectedly, and is started again. Earlier turns can no longer be undone.',
      );
  }

  #show(event: AgentEvent): void {
    const { connection } = this.#setup.editor;
    if (this.#early) this.#early.push(event);
    else if (event.turnId || connection.waitingBytes < MAX_WAITING_BYTES) this.#view.show(event);
    else if (this.#skipped++ === 0)
      void Promise.resolve(connection.room()).then(() => {
        this.#view.warn(
          `${this.#skipped} events between turns were not shown, because the editor did not read in time.`,
        );
        this.#skipped = 0;
      });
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

  /** News that piles up, or that comes while the editor is behind, becomes one update. */
  #refreshSoon(): void {
    if (this.#isRefreshDue) return;
    this.#isRefreshDue = true;
    setImmediate(async () => {
      await this.#setup.editor.connection.room();
      this.#isRefreshDue = false;
      await this.#refresh();
    });
  }

  /** Sends the commands and settings that have changed. A lost agent has none, and its loss is reported elsewhere. */
  async #refresh(): Promise<void> {
    const { session } = this.#live;
    if (!session || this.#early) return;
    const [commands, settings] = await Promise.all([
      session.listCommands().catch(ignore),
      this.#readSettings(session).catch(ignore),
    ]);
    const own = ownCommandsOf(this.#setup.plan);
    const theirs = (commands ?? [])
      .filter((command) => !own.some(({ name }) => name === command.name))
      .map(({ name, summary = '', inputHint }) => ({
        name,
        description: summary,
        ...(inputHint && { input: { hint: inputHint } }),
      }));
    const updates = updatesOf(settings ?? {});
    if (commands) updates.push({ sessionUpdate: 'available_commands_update', availableCommands: [...theirs, ...own] });
    for (const update of updates) {
      const text = JSON.stringify(update);
      if (this.#sent.get(update.sessionUpdate) !== text) this.#view.send(update);
      this.#sent.set(update.sessionUpdate, text);
    }
  }

  async #readSettings(session: Session): Promise<acp.LoadSessionResponse> {
    this.#settings = await session.listSettings();
    return describeSettings(this.#settings, this.#setup.editor.takesBooleans);
  }
}

function updatesOf({ configOptions, modes }: acp.LoadSessionResponse): acp.SessionUpdate[] {
  return [
    ...(configOptions ? [{ sessionUpdate: 'config_option_update', configOptions } as const] : []),
    ...(modes ? [{ sessionUpdate: 'current_mode_update', currentModeId: modes.currentModeId } as const] : []),
  ];
}
