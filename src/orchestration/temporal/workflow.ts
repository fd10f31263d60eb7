import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  defineSignal,
  defineUpdate,
  scheduleActivity,
  setHandler,
} from '@temporalio/workflow';
import type { DelegatedRunEnding, DelegatedRunPlace } from '../contracts.js';
import { DelegationError, type DelegationErrorCode } from '../errors.js';
import { NOT_DISPATCHED, resultOfError } from '../results.js';
import {
  ACTIVITY,
  ANSWER,
  CLAIM,
  type Claim,
  type FleetAttempt,
  type FleetRun,
  GIVEN_BACK,
  PREPARATION_MS,
  REPORT,
} from './wire.js';

const MAX_ATTEMPTS = 10;
/** Time for an agent to confirm that it has stopped, and for its last reports. */
const ENDING_MS = 120_000;

/**
 * The workflow of one run. Re-export it from your own workflows if you bundle them together. A run is offered to one
 * worker after another until one claims it, and from then on to no other.
 */
export async function delegatedRun(input: FleetRun): Promise<DelegatedRunEnding> {
  if (input.version !== 1) return ending('failed', 'fleet_refused', 'The coordinator is newer than this worker.');
  const scope = CancellationScope.current();
  let attempt = 1;
  // When an operator resets the workflow, an attempt runs again and an old claim is replayed, perhaps a later
  // attempt's.
  // So a claim is tied to a token that is new for each execution of the activity, not to the attempt's number.
  let holder: string | undefined;
  let holderPlace: DelegatedRunPlace | undefined;
  setHandler(defineUpdate<boolean, Claim>(CLAIM), (claimant, token, place) => {
    if (claimant >= attempt && !scope.consideredCancelled) holder ??= token;
    if (holder === token) holderPlace = place;
    return holder === token;
  });
  // The handlers are empty because the coordinator and the worker read these signals from the history.
  for (const name of [REPORT, ANSWER]) setHandler(defineSignal(name), () => {});

  for (; attempt <= MAX_ATTEMPTS; attempt++) {
    try {
      return await offer(input, attempt);
    } catch (error) {
      if (holder === givenBackBy(error)) holder = undefined;
      if (holder) {
        const message = 'The worker was lost. Any part of the work may be done.';
        return { ...ending('unknown', 'worker_lost', message), ...holderPlace };
      }
      if (scope.consideredCancelled) return NOT_DISPATCHED;
      if (input.run.conversation === undefined) continue;
      return ending('failed', 'conversation_lost', "The conversation's worker is gone or full. Delegate a new task.");
    }
  }
  return ending('failed', 'worker_lost', `${MAX_ATTEMPTS} workers took the run, and none got as far as its prompt.`);
}

function offer({ run, activityQueue, heartbeatTimeoutMs }: FleetRun, attempt: number): Promise<DelegatedRunEnding> {
  return scheduleActivity<DelegatedRunEnding>(ACTIVITY, [{ run, attempt } satisfies FleetAttempt], {
    taskQueue: activityQueue,
    // A first run waits for any worker. A follow-up needs one particular worker, which answers at once unless it is
    // gone.
    scheduleToStartTimeout: run.conversation === undefined ? undefined : heartbeatTimeoutMs,
    startToCloseTimeout: PREPARATION_MS + run.timeoutMs + ENDING_MS,
    heartbeatTimeout: heartbeatTimeoutMs,
    retry: { maximumAttempts: 1 },
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  });
}

function givenBackBy(error: unknown): unknown {
  const cause = error instanceof ActivityFailure && error.cause;
  return cause instanceof ApplicationFailure && cause.type === GIVEN_BACK ? cause.details?.[0] : undefined;
}

function ending(outcome: 'failed' | 'unknown', code: DelegationErrorCode, message: string): DelegatedRunEnding {
  return resultOfError(outcome, new DelegationError(code, message));
}
