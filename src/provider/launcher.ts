import { existsSync } from 'node:fs';
import { type ProcessTreeOptions, spawnProcessTree } from '../process/process-tree.js';
import { CodedError, codeOf, messageOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import type { AcpConnectionLease } from './connection/lease.js';
import { AcpProviderConnectionError } from './errors.js';

/** Starts the agent as a process tree that its lease owns. */
export async function launchAgent(launch: ProcessTreeOptions): Promise<AcpConnectionLease> {
  if (process.platform === 'win32') {
    const message =
      'The launcher needs POSIX process groups. On Windows, give createAcpProviderDriver your own createConnection.';
    throw new AcpProviderConnectionError('acp_provider_process_platform_unsupported', message);
  }
  try {
    const tree = await spawnProcessTree(launch);
    return {
      ownership: 'owned',
      stdin: tree.stdin,
      stdout: tree.stdout,
      stderr: tree.stderr,
      exited: tree.exited,
      release: () => tree.stop(),
    };
  } catch (cause) {
    throw cause instanceof CodedError ? cause : describeLaunchFailure(launch, cause);
  }
}

/** The system says ENOENT for a missing folder, a missing program and a missing interpreter alike. */
function describeLaunchFailure({ executable, cwd }: ProcessTreeOptions, cause: unknown): Error {
  const failure = (reason: string): Error =>
    new AcpProviderConnectionError(
      'acp_provider_launch_failed',
      `${quote(executable)} could not be started: ${reason}.`,
    );
  if (codeOf(cause) === 'EACCES') return failure('it is not an executable file');
  if (codeOf(cause) === 'ENOTDIR')
    return failure(`its path, or its folder ${quote(cwd)}, has a file where a folder should be`);
  if (codeOf(cause) !== 'ENOENT') return failure(messageOf(cause));
  if (!existsSync(cwd)) return failure(`its folder ${quote(cwd)} does not exist`);
  if (existsSync(executable)) return failure('the interpreter that it names does not exist');
  return new AcpProviderConnectionError(
    'acp_provider_executable_not_found',
    `${quote(executable)} does not exist. Install the agent, or correct the path.`,
  );
}
