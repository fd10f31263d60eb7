import * as z from 'zod';
import { isRecord } from '../support/options.js';
import type { DelegatedRunPlace, DelegationResult, DelegationTask } from './contracts.js';

/** A list of objects that a session made. Their fields may grow, so they are kept as they are. */
function listOf<Entry>(): z.ZodOptional<z.ZodType<readonly Entry[]>> {
  return z.array(z.custom<Entry>(isRecord)).optional();
}

type EntryOf<List extends 'denials' | 'warnings' | 'changes'> = NonNullable<DelegationResult[List]>[number];

const workspaceId = z.string().max(128).optional();

const resultSchema = z.object({
  outcome: z.enum(['completed', 'failed', 'canceled', 'expired', 'unknown']),
  text: z.string(),
  truncated: z.boolean(),
  reason: z.string().optional(),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
  denials: listOf<EntryOf<'denials'>>(),
  warnings: listOf<EntryOf<'warnings'>>(),
  changes: listOf<EntryOf<'changes'>>(),
  patch: z.string().optional(),
  verification: z.object({ exitCode: z.number(), output: z.string(), attempts: z.int() }).optional(),
  output: z.unknown().optional(),
  outputIssues: z.array(z.string()).readonly().optional(),
  cost: z.object({ amount: z.number(), currency: z.string() }).optional(),
  budgetExceeded: z.enum(['toolCalls', 'tokens', 'costUsd']).optional(),
  durationMs: z.number().optional(),
  model: z.string().optional(),
  workspaceId,
}) satisfies z.ZodType<DelegationResult>;

export const placeSchema = z.object({ conversation: z.string().optional(), workspaceId });

export const endingSchema = resultSchema.extend(placeSchema.shape);

const runSchema = z.object({
  runId: z.string(),
  prompt: z.string(),
  timeoutMs: z.int(),
  createdAt: z.string().optional(),
  /** Stored before the prompt can leave. A run that has it is never sent again. */
  startedAt: z.string().optional(),
  endedAt: z.string().optional(),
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
  /** Version 2 only adds fields. A release that reads version 1 would drop them, so it has to refuse the record. */
  version: z.literal([1, 2]).transform((): 2 => 2),
  taskId: z.string(),
  parentId: z.string(),
  targetId: z.string(),
  depth: z.int().positive(),
  workingDirectory: z.string(),
  /** The targets that this child may use itself. */
  delegates: z.array(z.string()),
  ...placeSchema.shape,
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

/** What the executor does not name stays as it was. */
export function withPlace(task: TaskRecord, place: DelegatedRunPlace): TaskRecord {
  const { conversation = task.conversation, workspaceId = task.workspaceId } = place;
  return { ...task, conversation, workspaceId };
}

export function viewOf(task: TaskRecord, run: RunRecord, pause?: Pause): DelegationTask {
  const { taskId, parentId, targetId, depth, workingDirectory, conversation, workspaceId } = task;
  const { runId, prompt, result, createdAt, startedAt, endedAt } = run;
  const status = result?.outcome ?? pause ?? (startedAt ? 'running' : 'queued');
  const identity = { taskId, runId, parentId, targetId, depth, workingDirectory };
  return { ...identity, prompt, status, result, conversation, workspaceId, createdAt, startedAt, endedAt };
}
