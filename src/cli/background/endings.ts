import type { PromptEnding } from '../../live/index.js';
import { AgentOutcomeUnknownError } from '../../session/index.js';
import type { Code } from '../../support/codes.js';
import { AgentProcessError } from '../../support/errors.js';
import { CommandError, EXIT } from '../failures.js';
import { hasTimedOut, timedOut } from '../turn-verdict.js';

/** The error that the same prompt would have thrown in the foreground. */
export function errorOfEnding(
  ending: Exclude<PromptEnding, { kind: 'result' }>,
  remainingMs: number,
  stderr?: string,
): Error {
  if (!ending.error) {
    if (hasTimedOut(remainingMs)) return timedOut;
    return new CommandError(
      'interrupted',
      'The prompt was not sent: it was canceled while it waited.',
      EXIT.interrupted,
    );
  }
  const { code = 'internal_error', message, detail } = ending.error;
  const error = new AgentProcessError(code as Code, message, { detail, stderr });
  if (ending.kind === 'not_sent') return error;
  return Object.assign(new AgentOutcomeUnknownError(error), { message, detail }, ending.soFar);
}
