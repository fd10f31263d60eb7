import { AgentOutcomeUnknownError, type TurnResult } from '../session/index.js';
import { codeOf, messageOf } from '../support/errors.js';
import type { Ending } from './message.js';

/** The user can act on these, and their messages say nothing of the server. */
const SHOWN_CODES = ['attachment_unusable', 'input_capability_mismatch', 'resume_unsupported'];

export const BUDGET_PASSED = 'This chat has used up its budget for now.';

export function endingOfResult({ outcome, reason, usage, error }: TurnResult): Ending {
  return { outcome, reason, usage, error: error && { code: error.code, message: error.message } };
}

/** Any error but an unknown outcome means that the prompt was not sent. */
export function endingOfError(error: unknown): Ending {
  if (error instanceof AgentOutcomeUnknownError) return { outcome: 'unknown' };
  const given = codeOf(error);
  const code = typeof given === 'string' ? given : 'prompt_not_sent';
  return {
    outcome: 'failed',
    reason: 'not_dispatched',
    error: { code, message: `The message was not sent. ${shownCause(code, error)}` },
  };
}

function shownCause(code: string, error: unknown): string {
  if (code === 'budget_exceeded') return BUDGET_PASSED;
  return SHOWN_CODES.includes(code) ? messageOf(error) : `The server's log says why (${code}).`;
}

export function isSessionLost(error: unknown): boolean {
  const code = codeOf(error);
  return error instanceof AgentOutcomeUnknownError || code === 'session_unusable' || code === 'session_closed';
}
