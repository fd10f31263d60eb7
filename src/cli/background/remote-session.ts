import type { Entry, Gap, PromptInfo } from '../../live/index.js';
import type { PromptOptions, Session } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { onAbort } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import type { CommandSession, OwnerView, TurnOfOthers } from '../command-session.js';
import { CommandError, EXIT, usageError } from '../failures.js';
import { stopReason, stopSignal } from '../interrupts.js';
import { waitForEnding } from '../journal/reader.js';
import { endingAfterKill } from '../journal/records.js';
import { detached, timedOut } from '../turn-verdict.js';
import type { askApproval } from '../view/approval-dialog.js';
import { screen } from '../view/screen.js';
import { warning } from '../view/style.js';
import type { Asides } from './asides.js';
import { errorOfEnding } from './endings.js';
import { EventQueue } from './event-queue.js';
import type { Attached, FromOwner } from './messages.js';
import { type OwnerLink, ownerLost } from './owner-link.js';
import { RemoteApprovals } from './remote-approvals.js';
import { RemoteTurn } from './remote-turn.js';

export interface RemoteSetup {
  readonly link: OwnerLink;
  readonly name: string;
  /** The session's record. */
  readonly file: string;
  readonly asides: Asides;
  /** Absent for a client that does not stay to answer. */
  readonly approve: typeof askApproval | undefined;
  /** A chat also shows the turns of other clients, and what came before. */
  readonly showsAll: boolean;
}

/** An owner's session, in the shape of one that is open here. */
export class RemoteSession implements CommandSession {
  readonly binding: Session['binding'];
  readonly agent: Session['agent'];
  readonly workspace: Session['workspace'];
  readonly owner: OwnerView;
  transcript: Session['transcript'];
  /** Whether a prompt of this client lost events, because it read them too slowly. */
  hasMissedOutput = false;
  readonly #setup: RemoteSetup;
  readonly #approvals: RemoteApprovals | undefined;
  /** The unfinished turns that this client shows, by their IDs in the journal. */
  readonly #turns = new Map<string | undefined, RemoteTurn>();
  readonly #prompts = new Map<string, PromptInfo>();
  readonly #activity = new EventQueue();
  readonly #othersTurns: TurnOfOthers[] = [];
  #othersTurnBegan = deferred();
  #running: RemoteTurn | undefined;
  /** The state that came with the attachment covers the entries up to this one, all but their events. */
  #attachedAt = 0;
  /** A gap that came while no shown turn ran. One may have started inside it. */
  #gap: Gap | undefined;
  #stopWatching = ignore;

  constructor(setup: RemoteSetup) {
    const { link, name, approve } = setup;
    const { binding, agent, workspace, permissions, allowCommands } = link.greeting;
    this.#setup = setup;
    this.binding = binding;
    this.agent = agent;
    this.#approvals = approve && new RemoteApprovals(link, name, approve);
    this.workspace = {
      ...workspace,
      diff: () => link.call('diff'),
      undo: (options) => link.call('undo', options),
      redo: (options) => link.call('redo', options),
      apply: (options) => link.call('apply', options),
      commit: (options) => link.call('commit', options),
      discard: () =>
        Promise.reject(usageError(`The session uses this copy. First run: acp-host sessions stop ${name}`)),
    };
    this.owner = {
      name,
      permissions,
      allowCommands,
      takeTurnOfOthers: () => this.#othersTurns.shift(),
      turnOfOthersBegins: () => this.#othersTurnBegan.promise,
    };
  }

  /** Returns false if the owner has gone. */
  async attach(): Promise<boolean> {
    const { link, showsAll } = this.#setup;
    void link.listen((message) => this.#hear(message)).finally(() => this.#hearOwnerEnd());
    this.#stopWatching = onAbort(stopSignal, () => (showsAll || isLeaving()) && this.#leave());
    return link.call('attach', { catchUp: showsAll }).then(
      () => true,
      () => false,
    );
  }

  release(): void {
    this.#stopWatching();
    this.#approvals?.close();
    this.#activity.end();
    this.#setup.link.release();
  }

  prompt(text: string, { signal, timeoutMs, images = [], ...options }: PromptOptions = {}): RemoteTurn {
    stopSignal.throwIfAborted();
    const { link } = this.#setup;
    const deadlineMs = timeoutMs !== undefined && Number.isFinite(timeoutMs) ? Date.now() + timeoutMs : undefined;
    const turn = new RemoteTurn(link, crypto.randomUUID(), deadlineMs);
    const { journalId } = turn;
    this.#turns.set(journalId, turn);
    const encoded = images.map((image) => Buffer.from(image).toString('base64'));
    link.call('prompt', { ...options, journalId, text, images: encoded, deadlineMs }).then(
      (isBehind) => {
        if (!isBehind) return;
        screen.note('Queued behind the turn that is running.');
        turn.markOnItsWay();
      },
      async (error: unknown) => turn.fail(error === ownerLost ? await this.#fateOf(turn) : error),
    );
    const unsubscribe = onAbort(signal, () => isLeaving() || void turn.cancel());
    turn.result.catch(ignore).finally(() => {
      unsubscribe();
      this.#turns.delete(journalId);
    });
    return turn;
  }

  readonly listSettings: Session['listSettings'] = () => this.#setup.link.call('listSettings');
  readonly listCommands: Session['listCommands'] = () => this.#setup.link.call('listCommands');
  readonly configure: Session['configure'] = (choices) => this.#setup.link.call('configure', choices);
  readonly watchActivity: Session['watchActivity'] = () => this.#activity;

  #hear(message: FromOwner): Promise<void> | undefined {
    if (message.type === 'event') {
      if (message.event.turnId !== undefined) return this.#running?.hear(message.event);
      return this.#setup.showsAll ? this.#activity.push(message.event) : undefined;
    }
    if (message.type === 'attached') this.#begin(message);
    else if (message.type === 'gap') this.#hearGap(message);
    else if ('seq' in message) this.#hearEntry(message);
    else if (message.type !== 'greeting' && message.type !== 'reply')
      this.#setup.asides.show(message, this.#running !== undefined || this.#setup.showsAll);
    return undefined;
  }

  #begin({ state: { seq, running, queue, approvals }, transcript }: Attached): void {
    this.#attachedAt = seq;
    this.transcript = transcript;
    for (const prompt of [running ?? [], queue].flat()) this.#prompts.set(prompt.id, prompt);
    if (running) this.#start(running.id);
    for (const approval of approvals) this.#approvals?.show(approval);
  }

  #hearEntry(entry: Entry): void {
    if (entry.seq <= this.#attachedAt) return;
    if (entry.type === 'prompt.queued') this.#prompts.set(entry.prompt.id, entry.prompt);
    else if (entry.type === 'prompt.started') {
      this.#start(entry.promptId);
      if (this.#gap && entry.seq < this.#gap.seq) this.#hearGap(this.#gap);
    } else if (entry.type === 'approval.asked') this.#approvals?.show(entry.approval);
    else if (entry.type === 'approval.settled') this.#approvals?.settle(entry.approvalId, entry.settlement);
    else if (entry.type === 'prompt.ended') {
      const journalId = this.#prompts.get(entry.promptId)?.client;
      const turn = this.#turns.get(journalId);
      if (turn?.events.dropped) this.#noteGap(turn.events.dropped);
      turn?.end(entry.ending, this.#setup.asides.agentStderr);
      if (turn === this.#running) this.#running = undefined;
      this.#turns.delete(journalId);
      this.#prompts.delete(entry.promptId);
    }
  }

  #start(promptId: string): void {
    const { client = '', text = '' } = this.#prompts.get(promptId) ?? {};
    this.#running = this.#turns.get(client);
    if (this.#running || !this.#setup.showsAll) return;
    this.#running = new RemoteTurn(this.#setup.link, client);
    this.#turns.set(client, this.#running);
    this.#othersTurns.push({ text, turn: this.#running });
    this.#othersTurnBegan.resolve();
    this.#othersTurnBegan = deferred();
  }

  #hearGap(gap: Gap): void {
    this.#gap = this.#running ? undefined : gap;
    if (this.#running) this.#noteGap(gap.missed);
  }

  #noteGap(missed: number): void {
    this.hasMissedOutput = true;
    screen.note(
      warning(`${missed} events are not shown. For the answers, see: acp-host sessions log ${this.#setup.name}`),
    );
  }

  #leave(): void {
    const message = `Left the session, which goes on. For its outcome: acp-host sessions wait ${this.#setup.name}`;
    const exitCode = stopReason()?.exitCode || EXIT.outcomeUnknown;
    for (const turn of this.#turns.values()) turn.fail(new CommandError(detached.code, message, exitCode));
  }

  async #hearOwnerEnd(): Promise<void> {
    this.#approvals?.close();
    const turns = [...this.#turns.values()];
    for (const turn of turns) turn.fail(await this.#fateOf(turn));
    // A turn's own error says more, so it goes first.
    setImmediate(() => this.#activity.end(ownerLost));
  }

  /** The owner's last entries may have died with it. Its journal is written before a prompt is sent. */
  async #fateOf(turn: RemoteTurn): Promise<unknown> {
    const { journalId } = turn;
    const wasSent = await waitForEnding(this.#setup.file, { promptId: journalId }).then(
      (found) => found !== undefined && found.ending.outcome !== 'not_started',
      () => true,
    );
    const error = { code: ownerLost.code, message: endingAfterKill(journalId, wasSent).failure?.message ?? '' };
    return errorOfEnding(wasSent ? { kind: 'unknown', error, soFar: turn.soFar } : { kind: 'not_sent', error }, 0);
  }
}

/** Ctrl-C and `--timeout` ask for the prompt to stop. Any other end of this command leaves it running. */
function isLeaving(): boolean {
  const reason = stopReason();
  return reason !== undefined && reason !== timedOut && reason.exitCode !== EXIT.interrupted;
}
