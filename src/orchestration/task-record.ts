import * as z from 'zod';
import type { DelegationResult, DelegationTask } from './contracts.js';

const resultSchema = z.object({
  outcome: z.enum(['completed', 'failed', 'canceled', 'expired', 'unknown']),
  text: z.string(),
  truncated: z.boolean(),
  reason: z.string().optional(),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
}) satisfies z.ZodType<DelegationResult>;

export const endingSchema = resultSchema.extend({ conversation: z.string().optional() });

const runSchema = z.object({
  runId: z.string(),
  prompt: z.string(),
  timeoutMs: z.int(),
  /** Stored before the prompt can leave. A run that has it is never sent again. */
  startedAt: z.string().optional(),
  cancelRequested: z.boolean().optional(),
  result: resultSchema.optional(),
  /** The result is for the parent's inbox, and has not been acknowledged. */
  inbox: z.boolean(),
});

const receiptSchema = z.object({
  taskId: z.string(),
  runId: z.string(),
  status: z.enum(['accepted', 'cancel_requested', 'already_ended']),
});

export const taskRecordSchema = z.object({
  version: z.literal(1),
  taskId: z.string(),
  parentId: z.string(),
  targetId: z.string(),
  depth: z.int().positive(),
  workingDirectory: z.string(),
  /** The targets that this child may use itself. */
  delegates: z.array(z.string()),
  conversation: z.string().optional(),
  run: runSchema,
  earlierRuns: z.array(runSchema),
  operations: z.array(z.object({ operationId: z.string(), digest: z.string(), receipt: receiptSchema })),
});

/** All that is kept of a task. It is saved whole, so a receipt, its run and its inbox entry never disagree. */
export type TaskRecord = z.infer<typeof taskRecordSchema>;
export type RunRecord = z.infer<typeof runSchema>;
export type Receipt = z.infer<typeof receiptSchema>;

/** Why a run that is recorded as started is not running. */
export type Pause = 'queued' | 'waiting';

export function inboxEntriesOf(task: TaskRecord): RunRecord[] {
  return [...task.earlierRuns, task.run].filter(({ inbox, result }) => inbox && result);
}

export function withRun(task: TaskRecord, change: Partial<RunRecord>): TaskRecord {
  return { ...task, run: { ...task.run, ...change } };
}

export function viewOf(task: TaskRecord, run: RunRecord, pause?: Pause): DelegationTask {
  const { taskId, parentId, targetId, depth, workingDirectory } = task;
  const { runId, prompt, result } = run;
  const status = result?.outcome ?? pause ?? (run.startedAt ? 'running' : 'queued');
  return { taskId, runId, parentId, targetId, depth, workingDirectory, prompt, status, result };
}
