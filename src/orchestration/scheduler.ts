import type { AgentHostBinding } from '../runtime/host-binding.js';
import { formatBytes, quote } from '../support/text.js';
import type { DelegatedRun, DelegatedRunContext, DelegatedRunEnding, DelegationExecutor } from './contracts.js';
import { DelegationError } from './errors.js';
import { Listeners } from './listeners.js';
import type { CoordinatorSettings } from './options.js';
import { boundResult, withoutPatch, withWarning } from './result-bounds.js';
import { NOT_DISPATCHED, resultOfError } from './results.js';
import { Slots } from './slots.js';
import { endingSchema, placeSchema, type TaskRecord, withPlace, withRun } from './task-record.js';
import { coordinatorDisposed, type TaskTable } from './task-table.js';

interface LiveRun {
  readonly controller: AbortController;
  readonly ended: Promise<void>;
}

type BindChild = (task: TaskRecord) => AgentHostBinding | undefined;

/** Takes each accepted run from the queue to its result. */
export class Scheduler {
  readonly #settings: CoordinatorSettings;
  readonly #taskTable: TaskTable;
  readonly #executor: DelegationExecutor;
  readonly #bindChild: BindChild;
  readonly #listeners: Listeners;
  /** One pool for each depth, so that parents who wait for their children cannot take all the slots that those need. */
  readonly #pools = new Map<number, Slots>();
  readonly #live = new Map<string, LiveRun>();
  #state: 'open' | 'closing' | 'detached' = 'open';

  constructor(settings: CoordinatorSettings, taskTable: TaskTable, executor: DelegationExecutor, bindChild: BindChild) {
    this.#settings = settings;
    this.#taskTable = taskTable;
    this.#executor = executor;
    this.#bindChild = bindChild;
    this.#listeners = new Listeners(settings, taskTable);
  }

  /** Takes up what the store's last owner left. Runs that are under way get their places first. */
  recover(): void {
    const unfinished = this.#taskTable.all().filter(({ run }) => !run.result);
    if (unfinished.length > 0) this.#listeners.awaitHost();
    for (const task of unfinished) if (task.run.startedAt) this.#recoverStarted(task);
    for (const task of unfinished) if (!task.run.startedAt) this.#launch(task);
  }

  accept(task: TaskRecord): void {
    if (this.#state !== 'open') throw coordinatorDisposed();
    const { maxQueued } = this.#settings.limits;
    const queued = [...this.#pools.values()].reduce((sum, pool) => sum + pool.waiting, 0);
    if (this.#poolAt(task.depth).full && queued >= maxQueued) {
      const message = `${queued} tasks are queued already (limits.maxQueued). Try again when one has ended.`;
      throw new DelegationError('queue_full', message);
    }
    this.#taskTable.save(task);
    this.#listeners.status(task.taskId);
    this.#launch(task);
  }

  /** Cancels a task and all that descend from it. A failing store cannot keep a child running. */
  cancel(task: TaskRecord): void {
    if (!task.run.result && !task.run.cancelRequested) this.#record(withRun(task, { cancelRequested: true }));
    this.#live.get(task.taskId)?.controller.abort();
    for (const child of this.#taskTable.childrenOf(task.taskId)) this.cancel(child);
  }

  /** Refuses new work. Resolves when every run that this process still has to see through has ended. */
  async stop(mode: 'cancel' | 'drain' | 'detach'): Promise<void> {
    if (this.#state !== 'detached') this.#state = mode === 'detach' ? 'detached' : 'closing';
    const endings: Promise<void>[] = [];
    for (const [taskId, { controller, ended }] of this.#live) {
      const task = this.#taskTable.require(taskId);
      if (this.#state === 'detached' && task.run.startedAt && this.#executor.reattach) continue;
      if (this.#state === 'detached') controller.abort();
      else if (mode === 'cancel') this.cancel(task);
      endings.push(ended);
    }
    await Promise.all(endings);
  }

  /** The executor is about to stop following its runs. Those that go on elsewhere are left to the store's next owner. */
  detach(): void {
    this.#state = 'detached';
  }

  #recoverStarted(task: TaskRecord): void {
    if (this.#executor.reattach) {
      this.#launch(task);
      return;
    }
    const message =
      'The host stopped while this task ran. Any part of the work may be done; check before repeating it.';
    this.#settle(task.taskId, resultOfError('unknown', new DelegationError('recovery_required', message)));
  }

  #poolAt(depth: number): Slots {
    const pool = this.#pools.get(depth) ?? new Slots(this.#settings.limits.maxActive);
    this.#pools.set(depth, pool);
    return pool;
  }

  #launch(task: TaskRecord): void {
    const controller = new AbortController();
    if (task.run.cancelRequested) controller.abort();
    this.#live.set(task.taskId, { controller, ended: this.#drive(task, controller.signal) });
  }

  async #drive({ taskId, depth, run }: TaskRecord, signal: AbortSignal): Promise<void> {
    const pool = this.#poolAt(depth);
    const placed = await (run.startedAt ? pool.force() : pool.take(signal));
    const ending = placed ? await this.#execute(taskId, signal) : NOT_DISPATCHED;
    this.#live.delete(taskId);
    if (placed) pool.give();
    if (ending && !this.#staysQueued(taskId)) this.#settle(taskId, ending);
  }

  #staysQueued(taskId: string): boolean {
    const { run } = this.#taskTable.require(taskId);
    return this.#state === 'detached' && !run.startedAt && !run.cancelRequested;
  }

  /** Returns nothing for a run that goes on elsewhere, for the store's next owner to follow. */
  async #execute(taskId: string, signal: AbortSignal): Promise<DelegatedRunEnding | undefined> {
    const task = this.#taskTable.require(taskId);
    const executor = this.#executor;
    try {
      const { startedAt } = task.run;
      if (signal.aborted && !startedAt) return NOT_DISPATCHED;
      const run = this.#describe(task);
      const context = this.#contextFor(task, run, signal);
      const ending = await (startedAt ? executor.reattach?.(run, context, startedAt) : executor.run(run, context));
      return endingSchema.parse(ending);
    } catch (error) {
      const { startedAt } = this.#taskTable.require(taskId).run;
      if (signal.aborted && !startedAt) return NOT_DISPATCHED;
      if (startedAt && executor.reattach && this.#state === 'detached') return undefined;
      this.#listeners.error(this.#taskTable.view(task), error);
      return resultOfError(startedAt ? 'unknown' : 'failed', error);
    }
  }

  #describe({ taskId, targetId, workingDirectory, conversation, run }: TaskRecord): DelegatedRun {
    const { targets, limits } = this.#settings;
    const { runId, prompt, timeoutMs, startedAt } = run;
    // A run that is under way is followed to its end even if its target has been withdrawn.
    const target = targets.find(({ id }) => id === targetId) ?? (startedAt ? { id: targetId } : undefined);
    if (!target) throw new DelegationError('target_not_allowed', `The host no longer offers ${quote(targetId)}.`);
    const { maxResultBytes } = limits;
    return { taskId, runId, target, prompt, workingDirectory, timeoutMs, maxResultBytes, conversation };
  }

  #contextFor(task: TaskRecord, { taskId, target }: DelegatedRun, signal: AbortSignal): DelegatedRunContext {
    const { pauses } = this.#taskTable;
    return {
      signal,
      beforePrompt: async (place = {}) => {
        signal.throwIfAborted();
        const placed = withPlace(this.#taskTable.require(taskId), placeSchema.parse(place));
        this.#taskTable.save(withRun(placed, { startedAt: new Date().toISOString() }));
        if (!pauses.has(taskId)) this.#listeners.status(taskId);
      },
      setQueued: (queued) => {
        if (queued === (pauses.get(taskId) === 'queued')) return;
        if (queued) pauses.set(taskId, 'queued');
        else pauses.delete(taskId);
        if (this.#taskTable.require(taskId).run.startedAt) this.#listeners.status(taskId);
      },
      onEvent: (event) => this.#listeners.event(taskId, target, event),
      onRequest: (request, withdrawal) => this.#listeners.request(taskId, target, request, withdrawal),
      onError: (error) => this.#listeners.error(this.#taskTable.view(task), error),
      createHostBinding: () => this.#bindChild(task),
    };
  }

  #settle(taskId: string, { conversation, ...ending }: DelegatedRunEnding): void {
    const { maxResultBytes, maxPatchBytes } = this.#settings.limits;
    const task = withPlace(this.#taskTable.require(taskId), { conversation, workspaceId: ending.workspaceId });
    let result = boundResult({ ...ending, workspaceId: task.workspaceId }, maxResultBytes);
    if (Buffer.byteLength(result.patch ?? '') > maxPatchBytes)
      result = withoutPatch(result, `it is over ${formatBytes(maxPatchBytes)} (limits.maxPatchBytes)`);
    // Only a session from `openSession` reports denials.
    if (this.#settings.onRequest && result.denials) {
      const message = 'onRequest is not asked for a session from openSession. Give that session `permissions` instead.';
      result = withWarning(result, 'on_request_unused', message);
    }
    this.#taskTable.pauses.delete(taskId);
    this.#record(withRun(task, { result, endedAt: new Date().toISOString() }));
    this.#listeners.status(taskId);
  }

  #record(task: TaskRecord): void {
    try {
      this.#taskTable.save(task);
    } catch (error) {
      this.#taskTable.remember(task);
      this.#listeners.error(this.#taskTable.view(task), error);
    }
  }
}
