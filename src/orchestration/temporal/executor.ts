import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import * as z from 'zod';
import { withSignal } from '../../support/deadline.js';
import { integerLimit, parseOptions } from '../../support/options.js';
import type { DelegatedRun, DelegationExecutor } from '../contracts.js';
import { DelegationError } from '../errors.js';
import { objectWith } from '../options.js';
import { coordinatorDisposed } from '../task-table.js';
import { callServer } from './calls.js';
import { RunFollower } from './run-follower.js';
import { DEFAULT_TASK_QUEUE, type FleetConversation, type FleetRun, targetQueue, WORKFLOW } from './wire.js';

export interface TemporalExecutorOptions {
  /** You still own this client: close its connection after you close the coordinator. */
  readonly client: Client;
  /** Names the fleet, and begins the name of each of its queues. Default `acp-host`. */
  readonly taskQueue?: string;
  /** A worker that is silent for this long is taken for lost. Default 30 seconds. */
  readonly heartbeatTimeoutMs?: number;
}

const optionsSchema = z.strictObject({
  client: objectWith<Client>('withAbortSignal'),
  taskQueue: z.string().min(1).max(100).default(DEFAULT_TASK_QUEUE),
  heartbeatTimeoutMs: integerLimit(5000, 3_600_000, 30_000),
});

/** Temporal refuses a duplicate workflow ID only while it remembers the first, which is for at least an hour. */
const SAFE_TO_RESTART_MS = 30 * 60_000;

/** Runs each child on a worker of a Temporal fleet. Runs go on when this process ends, for the next one to collect. */
export function createTemporalExecutor(options: TemporalExecutorOptions): DelegationExecutor {
  const { client, taskQueue, heartbeatTimeoutMs } = parseOptions(optionsSchema, options, 'Temporal executor options');
  const watches = new Set<AbortController>();
  let disposed = false;
  let reached = false;

  /** Waits for the server's first answer. A run stays queued until then, and fails at once on a wrong namespace. */
  async function reach(signal: AbortSignal): Promise<void> {
    const { namespace } = client.options;
    if (!reached) await callServer(client, signal, () => client.workflowService.describeNamespace({ namespace }));
    reached = true;
  }

  function inputFor(run: DelegatedRun): FleetRun {
    const earlier = earlierOf(run);
    return {
      version: 1,
      run: { ...run, conversation: earlier?.conversation },
      activityQueue: earlier?.workerQueue ?? targetQueue(taskQueue, run.target.id),
      heartbeatTimeoutMs,
    };
  }

  async function start(input: FleetRun, signal: AbortSignal): Promise<void> {
    const workflowId = workflowIdOf(input.run);
    await callServer(client, signal, () =>
      client.workflow.start(WORKFLOW, {
        workflowId,
        taskQueue,
        args: [input],
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
      }),
    ).catch((error: unknown) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    });
  }

  async function watching<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (disposed) throw coordinatorDisposed();
    const watch = new AbortController();
    watches.add(watch);
    try {
      return await work(watch.signal);
    } catch (cause) {
      if (cause instanceof DelegationError) throw cause;
      const message = 'Temporal refused the run, or no longer has it. The host has the cause, through onError.';
      throw new DelegationError('fleet_refused', message, { cause });
    } finally {
      watch.abort();
      watches.delete(watch);
    }
  }

  return {
    run: (run, context) =>
      watching(async (signal) => {
        const input = inputFor(run);
        await withSignal({ signals: [signal, context.signal] }, reach);
        context.setQueued(true);
        await context.beforePrompt();
        await start(input, signal);
        return new RunFollower(client, workflowIdOf(run), context, signal).follow(0);
      }),
    reattach: (run, context, startedAt) =>
      watching(async (signal) => {
        // The previous coordinator may have died after saving the run but before starting its workflow.
        if (Date.now() - Date.parse(startedAt) < SAFE_TO_RESTART_MS) await start(inputFor(run), signal);
        const handle = client.workflow.getHandle(workflowIdOf(run));
        const { historyLength } = await callServer(client, signal, () => handle.describe());
        return new RunFollower(client, handle.workflowId, context, signal).follow(historyLength);
      }),
    async dispose() {
      disposed = true;
      for (const watch of watches) watch.abort();
    },
  };
}

function workflowIdOf({ runId }: DelegatedRun): string {
  return `acp-host/${runId}`;
}

function earlierOf({ conversation }: DelegatedRun): FleetConversation | undefined {
  if (conversation === undefined) return undefined;
  const earlier = JSON.parse(conversation) as FleetConversation;
  if (earlier.version === 1 && earlier.workerQueue) return earlier;
  throw new DelegationError('conversation_lost', 'This task did not run on the fleet. Delegate a new one.');
}
