import { execFile } from 'node:child_process';
import { findTrustedProgram } from '../../sandbox/trusted-programs.js';
import { CodedError } from '../../support/errors.js';

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;
/** Git's status for "nothing matches". */
const NO_MATCH = 1;

/** Resolves to the output, split at NULs. */
export type RunGit = (cwd: string, args: readonly string[], input?: readonly string[]) => Promise<string[]>;

/** For reading the original, and for setting up the copy before any agent has been in it. */
export async function findGit(writableRoots: readonly string[], signal?: AbortSignal): Promise<RunGit> {
  const program = await findTrustedProgram('git', writableRoots);
  if (!program) {
    const message = 'isolate needs git on PATH, outside the folders that the agent can write. Install git.';
    throw new CodedError('changes_untrackable', message);
  }
  const { HOME, XDG_CONFIG_HOME } = process.env;
  const env = { HOME, XDG_CONFIG_HOME, LC_ALL: 'C', GIT_OPTIONAL_LOCKS: '0' };
  return (cwd, args, input = []) =>
    new Promise((resolve, reject) => {
      const options = { cwd, env, signal, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
      const child = execFile(program, ['-c', 'core.fsmonitor=', ...args], options, (error, output) =>
        error && error.code !== NO_MATCH ? reject(error) : resolve(output.split('\0').filter(Boolean)),
      );
      child.stdin?.on('error', () => {}).end(input.map((line) => `${line}\0`).join(''));
    });
}
