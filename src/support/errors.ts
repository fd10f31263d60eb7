import type { Code } from './codes.js';

/** The base of every thrown error: programs branch on `code`, people read `message`. */
export class CodedError<OwnCode extends Code = Code> extends Error {
  readonly code: OwnCode;

  constructor(code: OwnCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.code = code;
  }
}

/** How a process ended: with a code, or by a signal. */
export interface ExitStatus {
  readonly exitCode?: number;
  readonly signal?: string;
}

export interface AgentProcessErrorOptions extends ErrorOptions {
  readonly exitStatus?: ExitStatus;
  readonly stderr?: string;
  readonly detail?: string;
}

/** An error that may come with what the agent's process left behind. */
export class AgentProcessError<OwnCode extends Code = Code> extends CodedError<OwnCode> {
  readonly exitStatus: ExitStatus | undefined;
  /** The end of the agent's stderr. It can hold secrets, so it is not enumerable: show it, do not store it. */
  declare stderr: string | undefined;
  /** The agent's own reason, if it gave one: untrusted, and with the secrets that it was given masked. */
  declare detail?: string;

  constructor(code: OwnCode, message: string, options: AgentProcessErrorOptions = {}) {
    super(code, message, options);
    this.exitStatus = options.exitStatus;
    if (options.detail) this.detail = options.detail;
    Object.defineProperty(this, 'stderr', { value: options.stderr, writable: true });
  }
}

/** The `TypeError` for options that a caller got wrong. */
export function invalidOptions(message: string): TypeError & { code: 'invalid_options' } {
  return Object.assign(new TypeError(message), { code: 'invalid_options' as const });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error or of one of ours. */
export function codeOf(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}

/** A `catch` handler that gives nothing for a missing file, and passes any other failure on. */
export function ifMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

/** A `catch` handler for a write. Node names the file when opening it fails, but not when writing does, as on a full disk. */
export function namingFile(path: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof Error && 'syscall' in error && !('path' in error))
      Object.assign(error, { path, message: `${error.message} '${path}'` });
    throw error;
  };
}
