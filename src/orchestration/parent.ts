import { createHash, randomUUID } from 'node:crypto';
import * as z from 'zod';
import { withSignal } from '../support/deadline.js';
import { parseOptions } from '../support/options.js';
import { formatBytes, quote } from '../support/text.js';
import type { DelegationTarget, DelegationTask } from './contracts.js';
import { DelegationError } from './errors.js';
import type { Limits } from './options.js';
import type { Scheduler } from './scheduler.js';
import { type Receipt, type RunRecord, type TaskRecord, withRun } from './task-record.js';
import type { TaskTable } from './task-table.js';

/** Who delegates. It comes from the host or from a task's record, never from a model. */
export interface ParentScope {
  readonly parentId: string;
  readonly depth: number;
  readonly workingDirectory: string;
  /** A function, because a follow-up may be allowed fewer targets than the run before it. */
  targets(): readonly DelegationTarget[];
  readonly inbox: boolean;
}

const id = z.string().min(1).max(128);
const operationId = id.default(randomUUID);
const runFields = { operationId, timeoutMs: z.int().positive().optional(), inbox: z.boolean().default(false) };
const delegateSchema = z.strictObject({ target: z.string(), prompt: z.string().min(1), ...runFields });
const sendSchema = z.strictObject({ taskId: id, prompt: z.string().min(1), ...runFields });
const cancelSchema = z.strictObject({ taskId: id, operationId });

export type DelegateInput = z.input<typeof delegateSchema>;
export type SendInput = z.input<typeof sendSchema>;
export type CancelInput = z.input<typeof cancelSchema>;

/** What an operation did. With `duplicate`, it did nothing, and this is the first call's receipt. */
export type DelegationReceipt = Receipt & { readonly duplicate: boolean };

export interface WaitOptions {
  /** When it has passed, the task is returned as it stands. By default the wait has no end. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

type Sign = (task: TaskRecord, status: Receipt['status']) => TaskRecord;

const MAX_RECEIPTS_PER_TASK = 256;

/** What one parent may do, with its own tasks alone. */
export class Parent {
  readonly scope: ParentScope;
  readonly limits: Limits;
  readonly #taskTable: TaskTable;
  readonly #scheduler: Scheduler;

  constructor(scope: ParentScope, limits: Limits, taskTable: TaskTable, scheduler: Scheduler) {
    this.scope = scope;
    this.limits = limits;
    this.#taskTable = taskTable;
    this.#scheduler = scheduler;
  }

  delegate(input: DelegateInput): DelegationReceipt {
    const request = parseOptions(delegateSchema, input, 'task');
    return this.#once(request, (sign) => {
      const { parentId, depth, workingDirectory } = this.scope;
      const target = this.#target(request.target);
      if (this.#taskTable.size >= this.limits.maxTasks) {
        const message = `The host keeps at most ${this.limits.maxTasks} tasks (limits.maxTasks). It must forget some first.`;
        throw new DelegationError('task_limit', message);
      }
      const task: TaskRecord = {
        version: 2,
        taskId: randomUUID(),
        parentId,
        targetId: target.id,
        depth: depth + 1,
        workingDirectory,
        delegates: this.#delegatesOf(target),
        run: this.#newRun(request),
        earlierRuns: [],
        operations: [],
      };
      this.#scheduler.accept(sign(task, 'accepted'));
    });
  }

  send(input: SendInput): DelegationReceipt {
    const request = parseOptions(sendSchema, input, 'follow-up');
    return this.#once(request, (sign) => {
      const task = this.#own(request.taskId);
      const delegates = this.#delegatesOf(this.#target(task.targetId));
      assertCanContinue(task, this.limits);
      const next = { ...task, delegates, run: this.#newRun(request), earlierRuns: [...task.earlierRuns, task.run] };
      this.#scheduler.accept(sign(next, 'accepted'));
    });
  }

  cancel(input: CancelInput): DelegationReceipt {
    const request = parseOptions(cancelSchema, input, 'cancellation');
    return this.#once(request, (sign) => {
      const task = this.#own(request.taskId);
      const signed = task.run.result
        ? sign(task, 'already_ended')
        : sign(withRun(task, { cancelRequested: true }), 'cancel_requested');
      try {
        // A cancel is never refused. Past the limit it still happens, but its receipt is not stored.
        if (task.operations.length < MAX_RECEIPTS_PER_TASK) this.#taskTable.save(signed);
      } finally {
        this.#scheduler.cancel(this.#own(task.taskId));
      }
    });
  }

  async wait(
    taskId: string,
    { timeoutMs = Number.POSITIVE_INFINITY, signal }: WaitOptions = {},
  ): Promise<DelegationTask> {
    const elapsed = new Error('The wait is over.');
    await withSignal({ signals: [signal], timeout: { ms: timeoutMs, error: () => elapsed } }, async (bounded) => {
      while (!this.#own(taskId).run.result) await this.#taskTable.nextChange(`task ${taskId}`, bounded);
    }).catch((error: unknown) => {
      if (error !== elapsed) throw error;
    });
    return this.#taskTable.view(this.#own(taskId));
  }

  #own(taskId: string): TaskRecord {
    return this.#taskTable.require(taskId, this.scope.parentId);
  }

  #target(targetId: string): DelegationTarget {
    const targets = this.scope.targets();
    const target = targets.find((each) => each.id === targetId);
    if (target) return target;
    const choices = targets.map((each) => each.id).join(', ') || 'none';
    throw new DelegationError('target_not_allowed', `${quote(targetId)} is not one of your targets: ${choices}.`);
  }

  #delegatesOf({ delegates = [] }: DelegationTarget): string[] {
    const own = new Set(this.scope.targets().map((target) => target.id));
    return delegates.filter((wanted) => own.has(wanted));
  }

  #newRun({ prompt, timeoutMs, inbox }: Omit<z.output<typeof sendSchema>, 'taskId'>): RunRecord {
    const { maxPromptBytes, runTimeoutMs } = this.limits;
    const own = this.scope.depth > 0 ? this.#taskTable.require(this.scope.parentId).run : undefined;
    if (own?.result || own?.cancelRequested) {
      throw new DelegationError('parent_stopped', 'Your own task has ended or was canceled, so you cannot start work.');
    }
    if (Buffer.byteLength(prompt) > maxPromptBytes) {
      const message = `The prompt is over ${formatBytes(maxPromptBytes)} (limits.maxPromptBytes). Refer to files instead of quoting them.`;
      throw new DelegationError('prompt_too_large', message);
    }
    const createdAt = new Date().toISOString();
    return {
      runId: randomUUID(),
      createdAt,
      prompt,
      timeoutMs: Math.min(timeoutMs ?? runTimeoutMs, runTimeoutMs),
      inbox,
    };
  }

  /** Does `act` unless this operation was done before. `sign` puts the receipt into the record that `act` saves. */
  #once(request: { readonly operationId: string }, act: (sign: Sign) => void): DelegationReceipt {
    const { operationId } = request;
    const digest = createHash('sha256').update(JSON.stringify(request)).digest('base64url');
    const earlier = this.#taskTable.operation(this.scope.parentId, operationId);
    if (earlier?.digest === digest) return { ...earlier.receipt, duplicate: true };
    if (earlier) {
      const message = `The operationId ${quote(operationId)} was used for a different call. Choose a new one.`;
      throw new DelegationError('operation_conflict', message);
    }
    let receipt!: Receipt;
    act((task, status) => {
      receipt = { taskId: task.taskId, runId: task.run.runId, status };
      return { ...task, operations: [...task.operations, { operationId, digest, receipt }] };
    });
    return { ...receipt, duplicate: false };
  }
}

function assertCanContinue({ run, earlierRuns, conversation }: TaskRecord, { maxRunsPerTask }: Limits): void {
  if (!run.result) throw new DelegationError('task_busy', 'The task has not ended. Wait for it, or cancel it, first.');
  if (run.result.outcome === 'unknown') {
    const message = 'Nobody knows how this task ended. Check what it did, then delegate what is left as a new task.';
    throw new DelegationError('recovery_required', message);
  }
  if (conversation === undefined) {
    throw new DelegationError('conversation_lost', 'This task has no conversation to continue. Delegate a new one.');
  }
  if (earlierRuns.length + 1 >= maxRunsPerTask) {
    const message = `A task takes at most ${maxRunsPerTask} prompts (limits.maxRunsPerTask). Delegate a new one.`;
    throw new DelegationError('run_limit', message);
  }
}
