import type { TurnResult } from '../session/index.js';
import type { Code } from '../support/codes.js';
import { failureOfBudget } from './budget-flags.js';
import { CommandError, EXIT } from './failures.js';

export const abandoned = new CommandError(
  'abandoned',
  "Left without the agent's answer, so the turn's outcome is unknown.",
  EXIT.outcomeUnknown,
);

export const timedOut = new CommandError('timed_out', 'The time that --timeout allows has passed.', EXIT.timedOut);

/** The person has left a background session. */
export const detached = new CommandError('detached', 'Left the session, which goes on.', EXIT.ok);

/** Timers and clocks disagree by a little. */
const CLOCK_SLACK_MS = 50;

export function hasTimedOut(remainingMs: number): boolean {
  return remainingMs < CLOCK_SLACK_MS;
}

/** The error with which `run` ends after this result, when its deadline is `remainingMs` away. */
export function failureOfResult(result: TurnResult, remainingMs: number): CommandError | undefined {
  if (result.budgetExceeded || !result.cancelRequested) return failureOfBudget(result) ?? failureOfTurn(result);
  if (result.outcome === 'expired' || hasTimedOut(remainingMs)) return timedOut;
  return new CommandError('interrupted', 'The turn was canceled.', EXIT.interrupted);
}

/** The error for a turn that ended without success, or `undefined` if it succeeded. */
export function failureOfTurn(result: TurnResult): CommandError | undefined {
  const failure = judge(result);
  return failure && Object.assign(failure, { detail: result.detail });
}

function judge({ outcome, reason, error, warnings, denials }: TurnResult): CommandError | undefined {
  const failed = (code: Code, message: string): CommandError => new CommandError(code, message, EXIT.failed);
  if (error?.code === 'verification_failed')
    return failed('verification_failed', "The agent's work did not pass the check that --verify names.");
  if (error) {
    const exitCode = error.category === 'authentication' ? EXIT.signInNeeded : EXIT.failed;
    // The command runs only our provider, with our dialects.
    return new CommandError(error.code as Code<'failure'>, error.message, exitCode);
  }
  if (outcome !== 'completed') {
    return failed('turn_stopped', `The agent stopped the turn${denials.length > 0 ? ' after a denial' : ''}.`);
  }
  if (reason === 'refusal') return failed('turn_refused', 'The agent refused to go on.');
  if (reason !== 'end_turn') return failed('turn_stopped', `The agent stopped early: ${reason}.`);
  return warnings.some(({ code }) => code === 'empty_turn') ? failed('empty_turn', 'The turn was empty.') : undefined;
}
