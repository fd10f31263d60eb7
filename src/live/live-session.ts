import type { PermissionPreset, Session, SessionBinding, SettingChoices, Turn } from '../session/index.js';
import { ignore, retryableCleanup } from '../support/cleanup.js';
import { startTimer } from '../support/deadline.js';
import { type Deferred, deferred } from '../support/deferred.js';
import { CodedError, codeOf } from '../support/errors.js';
import { oneAtATime } from '../support/one-at-a-time.js';
import { Approvals } from './approvals.js';
import {
  type Answer,
  type CloseCause,
  type Entry,
  endingOfError,
  type LiveState,
  type PromptEnding,
  type PromptInfo,
} from './entries.js';
import { type Gap, Log } from './log.js';
import type { LiveOptions, LivePrompt, LivePromptOptions, Opening } from './options.js';
import { SessionKeeper } from './session-keeper.js';

const MAX_WAITING_PROMPTS = 32;
const CODES_OF_LOSS: readonly unknown[] = ['session_unusable', 'session_closed', 'operation_unconfirmed'];

interface Pending {
  readonly info: PromptInfo;
  readonly options: Omit<LivePromptOptions, 'client'>;
  readonly stopper: AbortController;
  readonly sent: Deferred<Turn | undefined>;
  readonly ended: Deferred<PromptEnding>;
}

/**
 * One conversation with any number of clients. It outlives its agent, which is started when needed and closed when
 * idle or lost. So the queue is here, and not in the session, where it would end with the agent.
 */
export class LiveSession {
  readonly #options: LiveOptions;
  readonly #log: Log;
  readonly #approvals: Approvals;
  readonly #keeper: SessionKeeper;
  readonly #closer = new AbortController();
  /** Turns, other uses of the session and closings never overlap. */
  readonly #inOrder = oneAtATime();
  #queue: Pending[] = [];
  #running: Pending | undefined;
  #stopIdleTimer = ignore;

  constructor(options: LiveOptions) {
    this.#options = options;
    this.#log = new Log(options.log, options.onError);
    this.#approvals = new Approvals(this.#log, options.approvalTimeoutMs ?? Number.POSITIVE_INFINITY);
    this.#keeper = new SessionKeeper({
      log: this.#log,
      binding: options.binding,
      open: (resume, signal) => options.open({ resume, signal, permissions: (preset) => this.#permissions(preset) }),
      onLoss: (reason) => {
        options.onError(new Error(`The agent was lost. ${reason}`));
        this.#endSession('lost');
      },
    });
  }

  /** The session that is open now, to read from. To change anything, go through `use`. */
  get session(): Session | undefined {
    return this.#keeper.session;
  }

  /** What the next opening resumes. Some agents cannot resume a conversation with no prompt, so that is left out. */
  get binding(): SessionBinding | undefined {
    return this.#keeper.binding;
  }

  get state(): LiveState {
    return {
      seq: this.#log.seq,
      isOpen: this.session !== undefined,
      running: this.#running?.info,
      queue: this.#queue.map(({ info }) => info),
      approvals: this.#approvals.open,
    };
  }

  /** Calls the listener with each entry as it happens. Returns the function that stops that. */
  listen(listener: (entry: Entry) => void): () => void {
    return this.#log.listen(listener);
  }

  /** The entries after a `seq`, at the reader's pace, until the signal aborts or all is closed. After a gap, see `state`. */
  read(after: number, signal?: AbortSignal): AsyncGenerator<Entry | Gap, void> {
    return this.#log.read(after, signal);
  }

  prompt(text: string, { client, ...options }: LivePromptOptions = {}): LivePrompt {
    this.#closer.signal.throwIfAborted();
    if (this.#queue.length >= MAX_WAITING_PROMPTS)
      throw new CodedError('queue_full', `${MAX_WAITING_PROMPTS} prompts are waiting. Let some run, or cancel them.`);
    const info = { id: crypto.randomUUID(), text, client };
    const prompt: Pending = { info, options, stopper: new AbortController(), sent: deferred(), ended: deferred() };
    this.#queue.push(prompt);
    this.#log.append({ type: 'prompt.queued', prompt: info });
    this.#advance();
    return { id: info.id, ended: prompt.ended.promise };
  }

  /** Resolves when that prompt has ended, in whatever way. */
  async cancel(promptId: string): Promise<void> {
    const prompt = this.#find(promptId);
    prompt?.stopper.abort();
    if (prompt === this.#running) this.#approvals.withdrawAll();
    else if (prompt) this.#end(prompt, { kind: 'not_sent' });
    await prompt?.ended.promise;
  }

  /** As `Turn.steer`. It waits until that prompt has been sent. */
  async steer(promptId: string, text: string): Promise<boolean> {
    const turn = await this.#find(promptId)?.sent.promise;
    return (await turn?.steer(text)) ?? false;
  }

  /** Returns false if the answer came too late, and so changed nothing. */
  answer(approvalId: string, answer: Answer): boolean {
    return this.#approvals.answer(approvalId, answer);
  }

  /** Opens the session if need be, and lends it between turns, as for an undo. Prompts and closings wait for the job. */
  async use<Result>(job: (session: Session) => Result | Promise<Result>): Promise<Result> {
    if (this.#running) throw new CodedError('turn_in_progress', 'The agent is still working. Wait for it, or stop it.');
    return this.#work(async () => {
      try {
        return await job(await this.#keeper.open([this.#closer.signal]));
      } catch (error) {
        if (CODES_OF_LOSS.includes(codeOf(error))) this.#endSession('lost');
        throw error;
      }
    });
  }

  /** Opens the session before a prompt needs it. */
  async open(): Promise<Session> {
    if (!this.session) await this.#running?.sent.promise;
    return this.session ?? this.#work(() => this.#keeper.open([this.#closer.signal]));
  }

  /** The choices are made again whenever the session reopens. */
  configure(choices: SettingChoices): Promise<void> {
    return this.use((session) => this.#keeper.configure(session, choices));
  }

  /** Cancels every prompt, and ends the agent and the log. If it fails, call it again. */
  close(): Promise<void> {
    this.#closer.abort(new CodedError('session_closed', 'The session is closed.'));
    for (const prompt of [...this.#queue, this.#running]) if (prompt) void this.cancel(prompt.info.id);
    return this.#release();
  }

  readonly #release = retryableCleanup(() =>
    this.#work(() => {
      this.#keeper.markEnded('closed');
      return this.#keeper.closeIfEnded().finally(() => this.#log.end());
    }),
  );

  #find(promptId: string): Pending | undefined {
    return [this.#running, ...this.#queue].find((prompt) => prompt?.info.id === promptId);
  }

  #advance(): void {
    const prompt = this.#running ? undefined : this.#queue.shift();
    if (!prompt) return;
    this.#running = prompt;
    void this.#work(async () => this.#end(prompt, await this.#run(prompt)));
    this.#log.append({ type: 'prompt.started', promptId: prompt.info.id });
  }

  async #run({ info, options, stopper: { signal }, sent }: Pending): Promise<PromptEnding> {
    let session: Session | undefined;
    let ending: PromptEnding;
    try {
      session = await this.#keeper.open([signal]);
      if (!signal.aborted) await this.#options.beforePrompt?.(session, info);
      if (signal.aborted) return { kind: 'not_sent' };
      const turn = session.prompt(info.text, { ...options, signal });
      sent.resolve(turn);
      if (this.#options.pace) await readAtPace(turn, this.#options.pace);
      ending = { kind: 'result', result: await turn.result };
      if (ending.result.reason === 'not_dispatched') return ending;
    } catch (error) {
      if (!session && signal.aborted) return { kind: 'not_sent' };
      this.#options.onError(error);
      ending = endingOfError(error);
      if (ending.kind === 'unknown' || CODES_OF_LOSS.includes(codeOf(error))) this.#endSession('lost');
    }
    if (ending.kind !== 'not_sent') this.#keeper.binding = session?.binding;
    return ending;
  }

  #end(prompt: Pending, ending: PromptEnding): void {
    if (prompt === this.#running) {
      this.#approvals.withdrawAll();
      this.#running = undefined;
    }
    this.#queue = this.#queue.filter((other) => other !== prompt);
    prompt.sent.resolve(undefined);
    prompt.ended.resolve(ending);
    this.#log.append({ type: 'prompt.ended', promptId: prompt.info.id, ending });
    this.#advance();
  }

  /** The idle time counts from the end of the latest work. */
  #work<Result>(job: () => Promise<Result>): Promise<Result> {
    return this.#inOrder(() => {
      this.#stopIdleTimer();
      return job().finally(() => this.#startIdleTimer());
    });
  }

  /** A timer made inside `#work` would keep the job alive, with its prompt's attachments and its turn. */
  #startIdleTimer(): void {
    const { idleTimeoutMs } = this.#options;
    if (this.session && idleTimeoutMs) this.#stopIdleTimer = startTimer(idleTimeoutMs, () => this.#endSession('idle'));
  }

  #endSession(cause: CloseCause): void {
    this.#keeper.markEnded(cause);
    this.#work(() => this.#keeper.closeIfEnded()).catch(this.#options.onError);
  }

  #permissions(preset: PermissionPreset | undefined): ReturnType<Opening['permissions']> {
    if (preset === 'all') return preset;
    return async (request, context) => {
      if (preset && (await context.allowedBy(preset))) return 'allow';
      // Nobody is asked between turns, or in one that is stopping.
      return this.#running?.stopper.signal.aborted === false ? this.#approvals.ask(request, context) : 'deny';
    };
  }
}

async function readAtPace(turn: Turn, pace: NonNullable<LiveOptions['pace']>): Promise<void> {
  for await (const _event of turn) {
    const room = pace();
    if (room) await room;
  }
}
