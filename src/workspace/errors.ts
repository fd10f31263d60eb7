import type { Code } from '../support/codes.js';
import { CodedError, codeOf, messageOf } from '../support/errors.js';
import { quote } from '../support/text.js';

const MAX_NAMED = 10;

/** An undo, an apply or their like was refused or failed, and has changed nothing. */
export class WorkspaceError extends CodedError<Extract<Code, `workspace_${string}`>> {
  /** The files that stood in the way, from the workspace's folder. */
  readonly paths: readonly string[];

  constructor(code: WorkspaceError['code'], message: string, paths: readonly string[] = [], options?: ErrorOptions) {
    super(code, message, options);
    this.paths = paths;
  }
}

/** Refuses because of some files. `paths` have one character for each byte, and `problem` comes before their names. */
export function refusalOf(
  code: WorkspaceError['code'],
  problem: string,
  paths: readonly string[],
  remedy: string,
): WorkspaceError {
  const shown = paths.map((path) => Buffer.from(path, 'latin1').toString()).sort();
  const named = shown.slice(0, MAX_NAMED).map((path) => quote(path));
  const rest = shown.length > MAX_NAMED ? `, and ${shown.length - MAX_NAMED} more` : '';
  return new WorkspaceError(code, `${problem}: ${named.join(', ')}${rest}. Nothing was changed. ${remedy}`, shown);
}

/** For a failure of the system, such as a full disk. An error that has a code of ours stays as it is. */
export function writeFailure(cause: unknown): unknown {
  if (cause instanceof CodedError || codeOf(cause) === 'invalid_options') return cause;
  const reason = messageOf(cause).replaceAll(/'\/proc\/self\/fd\/\d+\//g, "'");
  const message = `The files could not be written: ${reason}. Nothing was changed. Free some space or correct the permissions, and try again.`;
  return new WorkspaceError('workspace_write_failed', message, [], { cause });
}
