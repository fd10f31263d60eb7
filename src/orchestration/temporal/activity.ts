import { randomUUID } from 'node:crypto';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { ignore } from '../../support/cleanup.js';
import { onAbort, startTimer, untilAborted } from '../../support/deadline.js';
import { quote } from '../../support/text.js';
import type {
  DelegatedRun,
  DelegatedRunContext,
  DelegatedRunEnding,
  DelegatedRunPlace,
  DelegationExecutor,
  DelegationResult,
} from '../contracts.js';
import { DelegationError } from '../errors.js';
import { boundResult, jsonBytes, withoutPatch } from '../result-bounds.js';
import { NOT_DISPATCHED, resultOfError } from '../results.js';
import type { Slots } from '../slots.js';
import { outlineWarning } from './progress.js';
import { type FleetAttempt, type FleetConversation, GIVEN_BACK, PREPARATION_MS } from './wire.js';
import { WorkerLink } from './worker-link.js';

/** How often we call `heartbeat`. The SDK sends fewer to the server: see `maxHeartbeatThrottleInterval`. */
const HEARTBEAT_MS = 500;
/** The history has the ending twice, from the activity and from the workflow. Both and a request must fit in 4 MiB. */
const MAX_ENDING_BYTES = 1.25 * 2 ** 20;

export interface WorkerContext {
  readonly executor: DelegationExecutor;
  readonly targets: readonly string[];
  readonly slots: Slots;
  readonly workerQueue: string;
  readonly progressIntervalMs: number;
  workingDirectory(run: DelegatedRun, signal: AbortSignal): string | Promise<string>;
  onError?(error: unknown, run: DelegatedRun): void;
}

/** One worker's attempt at one run. Returns how it ended, or throws if no prompt was sent, so that another may try. */
export async function runAttempt(worker: WorkerContext, { run, attempt }: FleetAttempt): Promise<DelegatedRunEnding> {
  const activity = Context.current();
  const onError = (error: unknown): void => {
    Promise.resolve()
      .then(() => worker.onError?.(error, run))
      .catch(ignore);
  };
  const workflowId = activity.info.workflowExecution?.workflowId ?? '';
  const link = new WorkerLink(activity.client, workflowId, { ...worker, onError });
  const stop = new AbortController();
  const heartbeats = setInterval(activity.heartbeat, HEARTBEAT_MS);
  const unsubscribe = onAbort(activity.cancellationSignal, () => stop.abort());
  const stopPreparing = startTimer(PREPARATION_MS, () => stop.abort());
  const token = randomUUID();
  let claimed = false;

  const context: DelegatedRunContext = {
    signal: stop.signal,
    async beforePrompt(place = {}) {
      try {
        claimed = await link.claim([attempt, token, placeOnFleet(place, worker)], stop.signal);
      } finally {
        if (!claimed) stop.abort();
      }
      stopPreparing();
      stop.signal.throwIfAborted();
    },
    setQueued: ignore,
    onEvent: (event) => link.event(event),
    onRequest: (request, signal) => link.ask(request, signal),
    onError,
    createHostBinding: () => undefined,
  };

  try {
    // Temporal stores a thrown error in the history, and the user's errors may hold secrets, so they are caught here.
    const ending = await execute(worker, run, context).catch((error: unknown): DelegatedRunEnding => {
      if (!stop.signal.aborted) onError(error);
      return resultOfError(claimed ? 'unknown' : 'failed', error);
    });
    if (!claimed && stop.signal.aborted)
      throw ApplicationFailure.nonRetryable('The run was given back.', GIVEN_BACK, token);
    return { ...fitForHistory(ending, run), ...placeOnFleet(ending, worker) };
  } finally {
    await link.close();
    stopPreparing();
    unsubscribe();
    clearInterval(heartbeats);
  }
}

async function execute(
  worker: WorkerContext,
  run: DelegatedRun,
  context: DelegatedRunContext,
): Promise<DelegatedRunEnding> {
  const { executor, targets, slots } = worker;
  const { signal } = context;
  if (!targets.includes(run.target.id)) {
    throw new DelegationError('target_not_allowed', `This worker no longer serves ${quote(run.target.id)}.`);
  }
  if (!(await slots.take(signal))) return NOT_DISPATCHED;
  try {
    const workingDirectory = await untilAborted(worker.workingDirectory(run, signal), signal);
    return await executor.run({ ...run, workingDirectory }, context);
  } finally {
    slots.give();
  }
}

function fitForHistory(whole: DelegationResult, { maxResultBytes }: DelegatedRun): DelegationResult {
  const result = boundResult({ ...whole, warnings: whole.warnings?.map(outlineWarning) }, maxResultBytes);
  if (!result.patch || jsonBytes(result) <= MAX_ENDING_BYTES) return result;
  return withoutPatch(result, 'with it, the result is too large for a fleet to carry');
}

function placeOnFleet(
  { conversation, workspaceId }: DelegatedRunPlace,
  { workerQueue }: WorkerContext,
): DelegatedRunPlace {
  if (conversation === undefined) return { workspaceId };
  const address: FleetConversation = { version: 1, workerQueue, conversation };
  return { conversation: JSON.stringify(address), workspaceId };
}
