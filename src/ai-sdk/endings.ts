import type { Failure, PromptEnding } from '../live/index.js';
import type { TurnResult } from '../session/index.js';
import type { Ending } from './message.js';

/** The user can act on these, and their messages say nothing of the server. */
const SHOWN_CODES = ['attachment_unusable', 'input_capability_mismatch', 'resume_unsupported'];

export const BUDGET_PASSED = 'This chat has used up its budget.';

/** What the browser may know of how a prompt ended. */
export function toEnding(ending: PromptEnding): Ending {
  if (ending.kind === 'unknown') return { outcome: 'unknown' };
  if (ending.kind === 'not_sent')
    return ending.error ? notSent(ending.error) : { outcome: 'canceled', reason: 'not_dispatched' };
  const { outcome, reason, usage, error } = ending.result;
  return { outcome, reason, usage, error: error && { code: error.code, message: error.message } };
}

/** For the server's log, which also gets the agent's own reason. */
export function errorOfFailedTurn(chatId: string, { error, reason, detail }: TurnResult): Error {
  const message = [`A turn of the chat ${chatId} failed.`, error?.message ?? reason, detail].filter(Boolean).join(' ');
  return Object.assign(new Error(message), { code: error?.code, detail });
}

function notSent({ code = 'prompt_not_sent', message }: Failure): Ending {
  const shown = SHOWN_CODES.includes(code) ? message : `The server's log says why (${code}).`;
  const cause = code === 'budget_exceeded' ? BUDGET_PASSED : shown;
  return {
    outcome: 'failed',
    reason: 'not_dispatched',
    error: { code, message: `The message was not sent. ${cause}` },
  };
}
