import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { callback, integerLimit, parseOptions } from '../../support/options.js';
import type { DelegatedRun, DelegationExecutor } from '../contracts.js';
import { objectWith, targetIdSchema } from '../options.js';
import { Slots } from '../slots.js';
import { runAttempt, type WorkerContext } from './activity.js';
import { ACTIVITY, DEFAULT_TASK_QUEUE, type FleetAttempt, targetQueue } from './wire.js';

export interface FleetWorkerOptions {
  /** Runs children on this machine, such as `createSessionExecutor({ open })`. You must dispose of it. */
  readonly executor: DelegationExecutor;
  /** The IDs of the targets that it serves. */
  readonly targets: readonly string[];
  /** Children that run here at once. Default 4. */
  readonly capacity?: number;
  /**
   * Returns a run's folder, as an absolute path. It is called again for a follow-up, and must return the same folder.
   */
  workingDirectory(run: DelegatedRun, signal: AbortSignal): string | Promise<string>;
  /** Must match the coordinator's `taskQueue`. Default `acp-host`. */
  readonly taskQueue?: string;
  /** Unique in the fleet. By default it is random; a fixed one lets follow-ups find this worker after a restart. */
  readonly workerId?: string;
  /** How often a run's progress is sent. Default 2 seconds. */
  readonly progressIntervalMs?: number;
  /** Gets failures in full. The history and the coordinator get only what is safe to store. */
  onError?(error: unknown, run: DelegatedRun): void;
}

/** Options for one `Worker.create`. Add your `connection` and `namespace`. */
export interface TemporalWorkerOptions {
  readonly taskQueue: string;
  readonly workflowsPath?: string;
  readonly activities?: object;
  readonly maxConcurrentActivityTaskExecutions?: number;
  readonly maxHeartbeatThrottleInterval?: number;
}

/** A cancel reaches a worker in the answer to a heartbeat. */
const HEARTBEAT_THROTTLE_MS = 3000;
/** Follow-ups queue inside the worker, because one left waiting on the server is taken to have lost its worker. */
const MAX_WAITING_FOLLOW_UPS = 1000;

const optionsSchema = z.strictObject({
  executor: objectWith<DelegationExecutor>('run'),
  targets: z.array(targetIdSchema).min(1).max(128),
  capacity: integerLimit(1, 10_000, 4),
  workingDirectory: callback<WorkerContext['workingDirectory']>(),
  taskQueue: z.string().min(1).max(100).default(DEFAULT_TASK_QUEUE),
  workerId: z.string().min(1).max(100).default(randomUUID),
  progressIntervalMs: integerLimit(100, 3_600_000, 2000),
  onError: callback<NonNullable<WorkerContext['onError']>>().optional(),
});

/**
 * Describes one machine of a fleet. A Temporal worker polls one queue, so this returns options for several: one for
 * the workflows, one for each target, and one for this machine's follow-ups. Run them all in one process.
 */
export function createTemporalWorkerOptions(options: FleetWorkerOptions): TemporalWorkerOptions[] {
  const { capacity, taskQueue, workerId, ...settings } = parseOptions(optionsSchema, options, 'fleet worker options');
  const workerQueue = `${taskQueue}/worker/${workerId}`;
  const worker: WorkerContext = { ...settings, workerQueue, slots: new Slots(capacity) };
  const serving = (queue: string, count: number): TemporalWorkerOptions => ({
    taskQueue: queue,
    activities: { [ACTIVITY]: (attempt: FleetAttempt) => runAttempt(worker, attempt) },
    maxConcurrentActivityTaskExecutions: count,
    maxHeartbeatThrottleInterval: HEARTBEAT_THROTTLE_MS,
  });
  return [
    { taskQueue, workflowsPath: fileURLToPath(new URL('workflow.js', import.meta.url)) },
    ...[...new Set(settings.targets)].map((targetId) => serving(targetQueue(taskQueue, targetId), capacity)),
    serving(workerQueue, capacity + MAX_WAITING_FOLLOW_UPS),
  ];
}
