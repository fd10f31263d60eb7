import type { Code } from '../support/codes.js';
import { CodedError, codeOf, messageOf } from '../support/errors.js';
import { screen } from './view/screen.js';
import { paint, safeLine, safeOutput, withGutter } from './view/style.js';

export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  signInNeeded: 3,
  outcomeUnknown: 4,
  timedOut: 124,
  agentNotFound: 127,
  hangUp: 129,
  interrupted: 130,
  closedPipe: 141,
  terminated: 143,
} as const;

const USAGE_CODES = [
  'invalid_options',
  'folder_not_found',
  'attachment_unusable',
  'sandbox_path_refused',
  'agent_cannot_ask',
  'asking_mode_conflict',
  'setting_unknown',
  'setting_value_unknown',
  'setting_not_kept',
  'input_capability_mismatch',
  'acp_mcp_transport_unsupported',
  'host_binding_unsupported',
  'feature_unsupported',
];
const NOT_FOUND_CODES = ['agent_unknown', 'agent_not_found', 'acp_provider_executable_not_found'];

/** An error that the command itself raises, with the exit code to use. */
export class CommandError extends CodedError {
  readonly exitCode: number;

  constructor(code: Code, message: string, exitCode: number = EXIT.usage) {
    super(code, message);
    this.exitCode = exitCode;
  }
}

export interface Failure {
  readonly exitCode: number;
  readonly code: string;
  readonly message: string;
}

export function usageError(message: string): CommandError {
  return new CommandError('bad_usage', message);
}

export function describeFailure(error: unknown): Failure {
  // `await using` wraps a failure when the cleanup after it fails too.
  if (error instanceof Error && 'suppressed' in error) {
    const first = describeFailure(error.suppressed);
    return { ...first, message: `${first.message} ${messageOf(Reflect.get(error, 'error'))}` };
  }
  const code = String(codeOf(error) ?? 'internal_error');
  return { exitCode: exitCodeOf(error, code), code, message: messageOf(error) };
}

/** Tells the person what went wrong. Only an unexpected error gets a stack trace. */
export function showFailure(error: unknown): Failure {
  const failure = describeFailure(error);
  if (failure.exitCode === EXIT.closedPipe) return failure;
  screen.note(`${paint('red', 'Error:')} ${safeLine(failure.message)} ${paint('dim', `[${failure.code}]`)}`);
  if (failure.code === 'internal_error' && error instanceof Error)
    screen.note(withGutter(safeOutput(error.stack ?? '')));
  return failure;
}

function exitCodeOf(error: unknown, code: string): number {
  if (error instanceof CommandError) return error.exitCode;
  // Importing the class would load the whole library, even for `--version`.
  if (error instanceof Error && Reflect.get(error, 'outcome') === 'unknown') return EXIT.outcomeUnknown;
  if (code === 'acp_authentication_required') return EXIT.signInNeeded;
  if (NOT_FOUND_CODES.includes(code)) return EXIT.agentNotFound;
  return USAGE_CODES.includes(code) ? EXIT.usage : EXIT.failed;
}
