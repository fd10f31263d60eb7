import { resolve } from 'node:path';
import * as z from 'zod';
import { idSchema } from '../protocol/ids.js';
import type { AgentHostBinding } from '../runtime/host-binding.js';
import { retryableCleanup } from '../support/cleanup.js';
import { settlesWithin } from '../support/deadline.js';
import { invalidOptions } from '../support/errors.js';
import { deepFreeze } from '../support/freeze.js';
import { parseOptions } from '../support/options.js';
import type { DelegationExecutor, DelegationTarget, DelegationTask } from './contracts.js';
import { DelegationError } from './errors.js';
import { createRegistryExecutor, instanceOf } from './executors/registry-executor.js';
import { createInbox, type DelegationInbox } from './inbox.js';
import { type CoordinatorSettings, coordinatorOptionsSchema, type DelegationCoordinatorOptions } from './options.js';
import {
  type CancelInput,
  type DelegateInput,
  type DelegationReceipt,
  Parent,
  type ParentScope,
  type SendInput,
  type WaitOptions,
} from './parent.js';
import { Scheduler } from './scheduler.js';
import { createInMemoryDelegationStore } from './stores/memory.js';
import type { TaskRecord } from './task-record.js';
import { TaskTable } from './task-table.js';
import { createToolBinding } from './tools.js';

/** Accepts tasks, runs them within its limits, and keeps their results. */
export interface DelegationCoordinator {
  bindParent(options: DelegationParentOptions): DelegationParent;
  /** Every task that is kept, oldest first. */
  tasks(): DelegationTask[];
  /** Cancels any parent's task, with its descendants. */
  cancel(taskId: string): void;
  /** Deletes a task, once it and its descendants have ended, with its results, receipts and inbox entries. */
  forget(taskId: string): void;
  /**
   * `cancel`, the default, stops every task; `drain` lets them finish. `detach` leaves queued tasks, and those on a
   * fleet, to the store's next owner. If it fails, call it again.
   */
  dispose(options?: { readonly mode?: 'cancel' | 'drain' | 'detach' }): Promise<void>;
}

/** Who a parent is, and what it may use. */
export interface DelegationParentOptions {
  /** Your name for the parent. Bind the same one after a restart to reach its tasks again. */
  readonly parentId: string;
  /** Where its children work. By default, this process's folder. */
  readonly workingDirectory?: string;
  /** The IDs of the targets that it may use. By default, all. */
  readonly targets?: readonly string[];
  /** Lets the model ask for results in a later turn. Set it only if you read the inbox. */
  readonly inbox?: boolean;
}

/** One parent's tasks: as tools for its model, and as methods for the host. */
export interface DelegationParent {
  /** The tools, for the opening of one session. Nothing if the parent has no targets. */
  createHostBinding(): AgentHostBinding | undefined;
  /** The task is stored when this returns. */
  delegate(input: DelegateInput): DelegationReceipt;
  /** Continues the conversation of a task that has ended. */
  send(input: SendInput): DelegationReceipt;
  cancel(input: CancelInput): DelegationReceipt;
  /** Resolves when the task has ended. */
  wait(taskId: string, options?: WaitOptions): Promise<DelegationTask>;
  readonly inbox: DelegationInbox;
}

/** A fleet with no worker left cannot confirm a cancel. */
const CANCEL_WAIT_MS = 30_000;

const disposalSchema = z.strictObject({ mode: z.enum(['cancel', 'drain', 'detach']).default('cancel') });

/** Takes ownership of the store, and takes up the tasks that are in it. */
export async function createDelegationCoordinator(
  options: DelegationCoordinatorOptions,
): Promise<DelegationCoordinator> {
  const settings = parseOptions(coordinatorOptionsSchema, options, 'coordinator options');
  const { limits } = settings;
  const targets = deepFreeze(settings.targets);
  const executor = chooseExecutor(settings);
  const taskTable = new TaskTable(settings.store ?? createInMemoryDelegationStore());
  const scheduler = new Scheduler(settings, taskTable, executor, ({ taskId, depth, workingDirectory }) =>
    bind({
      parentId: taskId,
      depth,
      workingDirectory,
      targets: () => targetsOf(taskId),
      inbox: false,
    }).createHostBinding(),
  );
  const parentSchema = z.strictObject({
    parentId: idSchema,
    workingDirectory: z.string().default('.'),
    targets: z.array(z.enum(targets.map(({ id }) => id))).optional(),
    inbox: z.boolean().default(false),
  });

  /** What a child's parent granted it, as far as the host still offers that. */
  function targetsOf(taskId: string): DelegationTarget[] {
    const { targetId, depth, delegates } = taskTable.require(taskId);
    const offered = depth < limits.maxDepth ? targets.find(({ id }) => id === targetId)?.delegates : [];
    return targets.filter(({ id }) => delegates.includes(id) && offered?.includes(id));
  }

  function isBusy({ taskId, run }: TaskRecord): boolean {
    return !run.result || taskTable.childrenOf(taskId).some(isBusy);
  }

  function bind(scope: ParentScope): DelegationParent {
    const parent = new Parent(scope, limits, taskTable, scheduler);
    const inbox = createInbox(taskTable, scope.parentId);
    return {
      createHostBinding: () => createToolBinding(parent, inbox),
      delegate: (input) => parent.delegate(input),
      send: (input) => parent.send(input),
      cancel: (input) => parent.cancel(input),
      wait: (taskId, waitOptions) => parent.wait(taskId, waitOptions),
      inbox,
    };
  }

  const release = retryableCleanup(async () => {
    scheduler.detach();
    await executor.dispose();
    taskTable.close();
  });

  scheduler.recover();
  return {
    bindParent(parentOptions) {
      const parent = parseOptions(parentSchema, parentOptions, 'parent options');
      const allowed = targets.filter(({ id }) => parent.targets?.includes(id) ?? true);
      return bind({ ...parent, depth: 0, workingDirectory: resolve(parent.workingDirectory), targets: () => allowed });
    },
    tasks: () => taskTable.all().map((task) => taskTable.view(task)),
    cancel: (taskId) => scheduler.cancel(taskTable.require(taskId)),
    forget(taskId) {
      const task = taskTable.require(taskId);
      if (isBusy(task))
        throw new DelegationError('task_busy', 'The task or a descendant has not ended. Cancel it first.');
      taskTable.delete(task);
    },
    async dispose(disposal = {}) {
      const { mode } = parseOptions(disposalSchema, disposal, 'dispose options');
      const stopped = scheduler.stop(mode);
      await (mode === 'drain' ? stopped : settlesWithin(stopped, CANCEL_WAIT_MS));
      await release();
    },
  };
}

function chooseExecutor({ registry, executor, targets }: CoordinatorSettings): DelegationExecutor {
  if (executor && !registry) return executor;
  if (executor || !registry) throw invalidOptions('Invalid coordinator options: give either registry or executor.');
  for (const target of targets) instanceOf(registry, target);
  return createRegistryExecutor({ registry });
}
