import { EventEmitter } from 'node:events';
import { untilAborted } from '../support/deadline.js';
import { deferred } from '../support/deferred.js';
import { messageOf } from '../support/errors.js';
import { deepFreeze } from '../support/freeze.js';
import { parseOptions } from '../support/options.js';
import type { DelegationTask } from './contracts.js';
import { DelegationError } from './errors.js';
import type { DelegationStore } from './stores/store.js';
import { inboxEntriesOf, type Pause, type TaskRecord, taskRecordSchema, viewOf } from './task-record.js';

type Operation = TaskRecord['operations'][number];
/** The IDs of some of each parent's tasks. */
type ByParent = Map<string, Set<string>>;

/** The tasks of one coordinator: read from memory, written through to the store, and watched for changes. */
export class TaskTable {
  /** Why each paused task is not running. It is not stored, because a restart works it out again. */
  readonly pauses = new Map<string, Pause>();
  readonly #store: DelegationStore;
  readonly #tasks = new Map<string, TaskRecord>();
  readonly #children: ByParent = new Map();
  readonly #withInboxEntries: ByParent = new Map();
  readonly #operations = new Map<string, Operation>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  #closed = false;

  constructor(store: DelegationStore) {
    this.#store = store;
    const records = store.acquire();
    try {
      for (const record of records) this.remember(parseOptions(taskRecordSchema, JSON.parse(record), 'task'));
    } catch (cause) {
      store.release();
      const message = `A stored task is damaged, or from a later release. Nothing was changed. ${messageOf(cause)}`;
      throw new DelegationError('store_invalid', message, { cause });
    }
  }

  get size(): number {
    return this.#tasks.size;
  }

  all(): TaskRecord[] {
    return [...this.#tasks.values()];
  }

  childrenOf(parentId: string): TaskRecord[] {
    return [...(this.#children.get(parentId) ?? [])].map((taskId) => this.require(taskId));
  }

  /** In the order in which their results came. */
  *withInboxEntries(parentId: string): Generator<TaskRecord> {
    for (const taskId of this.#withInboxEntries.get(parentId) ?? []) yield this.require(taskId);
  }

  /** Another parent's task gets the same error as one that does not exist. */
  require(taskId: string, parentId?: string): TaskRecord {
    const task = this.#tasks.get(taskId);
    if (task && (parentId === undefined || task.parentId === parentId)) return task;
    throw new DelegationError('task_not_found', 'There is no task with that ID. Use the taskId from its receipt.');
  }

  view(task: TaskRecord): DelegationTask {
    return viewOf(task, task.run, this.pauses.get(task.taskId));
  }

  operation(parentId: string, operationId: string): Operation | undefined {
    return this.#operations.get(operationKey(parentId, operationId));
  }

  /** If the store fails, nothing has changed. */
  save(task: TaskRecord): void {
    this.#assertOpen();
    this.#store.save(task.taskId, JSON.stringify(task));
    this.remember(task);
  }

  /** Updates the task in memory only, so that callers still get a result that the store failed to save. */
  remember(task: TaskRecord): void {
    const { taskId, parentId, operations } = deepFreeze(task);
    this.#tasks.set(taskId, task);
    enter(this.#children, task);
    if (inboxEntriesOf(task).length > 0) enter(this.#withInboxEntries, task);
    else leave(this.#withInboxEntries, task);
    for (const operation of operations) this.#operations.set(operationKey(parentId, operation.operationId), operation);
    this.#changes.emit(`task ${taskId}`);
    if (task.run.result) this.#changes.emit(`results ${parentId}`);
  }

  delete(task: TaskRecord): void {
    const { taskId, parentId, operations } = task;
    this.#assertOpen();
    this.#store.delete(taskId);
    this.#tasks.delete(taskId);
    leave(this.#children, task);
    leave(this.#withInboxEntries, task);
    for (const { operationId } of operations) this.#operations.delete(operationKey(parentId, operationId));
  }

  async nextChange(topic: `task ${string}` | `results ${string}`, signal: AbortSignal | undefined): Promise<void> {
    this.#assertOpen();
    // Not `events.once`, which puts every waiter on one list of error listeners, and searches it to take each off.
    const change = deferred();
    this.#changes.on(topic, change.resolve);
    await untilAborted(change.promise, signal).finally(() => this.#changes.off(topic, change.resolve));
  }

  close(): void {
    this.#closed = true;
    for (const topic of this.#changes.eventNames()) this.#changes.emit(topic);
    this.#store.release();
  }

  #assertOpen(): void {
    if (this.#closed) throw coordinatorDisposed();
  }
}

export function coordinatorDisposed(): DelegationError {
  return new DelegationError('coordinator_disposed', 'The host has stopped delegating.');
}

function enter(index: ByParent, { parentId, taskId }: TaskRecord): void {
  index.set(parentId, (index.get(parentId) ?? new Set<string>()).add(taskId));
}

function leave(index: ByParent, { parentId, taskId }: TaskRecord): void {
  const taskIds = index.get(parentId);
  taskIds?.delete(taskId);
  if (taskIds?.size === 0) index.delete(parentId);
}

function operationKey(parentId: string, operationId: string): string {
  return JSON.stringify([parentId, operationId]);
}
