import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import * as z from 'zod';
import { type ProcessTreeOptions, spawnProcessTree } from '../process/process-tree.js';
import type { AgentProviderDriver } from '../runtime/contracts.js';
import { CodedError, codeOf, messageOf } from '../support/errors.js';
import { integerLimit, parseOptions } from '../support/options.js';
import { quote } from '../support/text.js';
import type { AcpConnectionLease } from './connection/lease.js';
import { driverFor } from './driver.js';
import { AcpProviderConnectionError } from './errors.js';
import { type AcpProviderDriverOptions, resolveSettings } from './options.js';

/** How to start the agent. No shell is involved. */
export interface AcpLaunch {
  /** An absolute path. */
  readonly executable: string;
  readonly args?: readonly string[];
  /** An absolute path. */
  readonly cwd: string;
  /** The agent's whole environment: nothing is inherited. */
  readonly env?: Readonly<Record<string, string>>;
  /** How long to wait after SIGTERM, and again after SIGKILL. Default 2,000. */
  readonly shutdownTimeoutMs?: number;
  /** `'leave'` spares processes that left the agent's process group. Default `'end'`. */
  readonly descendants?: 'end' | 'leave';
}

export interface NodeAcpProviderDriverOptions extends Omit<AcpProviderDriverOptions, 'createConnection'> {
  readonly launch: AcpLaunch;
}

const text = z.string().refine((value) => !value.includes('\0'), 'A NUL character cannot be passed to a program');
const absolutePath = text.refine(isAbsolute, 'Expected an absolute path');

const launchOptionsSchema = z.object({
  createConnection: z.undefined('The launcher makes the connections').optional(),
  launch: z.strictObject({
    executable: absolutePath,
    args: z.array(text).default([]),
    cwd: absolutePath,
    env: z.record(z.string().regex(/^[^=\0]+$/), text).default({}),
    shutdownTimeoutMs: integerLimit(10, 30_000, 2000),
    descendants: z.enum(['end', 'leave']).default('end'),
  }),
});

/** Makes a driver that starts the agent as a process of its own for each session. For Linux and macOS. */
export function createNodeAcpProviderDriver(options: NodeAcpProviderDriverOptions): AgentProviderDriver {
  const { launch } = parseOptions(launchOptionsSchema, options, 'ACP driver options');
  const { launch: _unchecked, ...shared } = options;
  const settings = resolveSettings({ ...shared, createConnection: () => start(launch) });
  // Arguments can hold secrets, so messages name the program alone.
  return driverFor({ ...settings, agentName: `The agent ${quote(launch.executable)}`, releaseTimeout: undefined });
}

async function start(launch: ProcessTreeOptions): Promise<AcpConnectionLease> {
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
