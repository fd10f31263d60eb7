import { existsSync } from 'node:fs';
import { writePrivateFiles } from '../process/private-folder.js';
import { type ProcessTreeOptions, spawnProcessTree } from '../process/process-tree.js';
import type { Sandbox, SandboxLaunch } from '../sandbox/sandbox.js';
import { CodedError, codeOf, messageOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import type { ConfinedLease } from './connection/confinement.js';
import type { OwnedLease } from './connection/lease.js';
import { AcpProviderConnectionError } from './errors.js';
import type { ProviderSettings } from './options.js';

/** Files that the agent reads, by name. Their folder is made for the launch, and removed with the process. */
export interface GeneratedFiles {
  readonly fileFolder: string;
  readonly files: ReadonlyMap<string, string>;
}

/** What `openSession` adds to a launch. */
export interface HostedLaunch extends GeneratedFiles {
  /** Gets each sandbox that has started, and with it the duty to check it after each turn. */
  onSandbox?(sandbox: Sandbox): void;
}

/** Starts the agent as a process tree that its lease owns. */
export async function launchAgent(launch: ProcessTreeOptions, generated?: GeneratedFiles): Promise<OwnedLease> {
  if (process.platform === 'win32') {
    const message =
      'The launcher needs POSIX process groups. On Windows, give createAcpProviderDriver your own createConnection.';
    throw new AcpProviderConnectionError('acp_provider_process_platform_unsupported', message);
  }
  const removeFiles = generated?.files.size ? writeGeneratedFiles(generated) : undefined;
  try {
    const tree = await spawnProcessTree(launch);
    return {
      ownership: 'owned',
      stdin: tree.stdin,
      stdout: tree.stdout,
      stderr: tree.stderr,
      exited: tree.exited,
      release: () => tree.stop().then(removeFiles),
    };
  } catch (cause) {
    await removeFiles?.();
    throw cause instanceof CodedError ? cause : describeLaunchFailure(launch, cause);
  }
}

/** Starts the agent in a sandbox that its lease owns. It never falls back to an unconfined process. */
export async function launchInSandbox(
  launch: ProcessTreeOptions & Pick<SandboxLaunch, 'sandbox' | 'signal' | 'onLateWarning'>,
  mcpServers: ProviderSettings['mcpServers'],
  generated?: HostedLaunch,
): Promise<ConfinedLease & OwnedLease> {
  const { Sandbox } = await import('../sandbox/sandbox.js');
  const removeFiles = generated?.files.size ? writeGeneratedFiles(generated) : undefined;
  const sandbox = new Sandbox({
    ...launch,
    helpers: mcpServers.flatMap((server) =>
      'command' in server ? { executable: server.command, args: server.args } : [],
    ),
    urls: mcpServers.flatMap((server) => ('url' in server ? server.url : [])),
    generatedFolder: removeFiles && generated?.fileFolder,
  });
  const release = (): Promise<void> => sandbox.stop().then(removeFiles);
  try {
    const streams = await sandbox.start();
    generated?.onSandbox?.(sandbox);
    const { warnings, forward, locate, copy } = sandbox;
    const confinement = generated?.onSandbox ? { warnings, forward, locate, copy } : sandbox;
    return { ownership: 'owned', ...streams, release, confinement };
  } catch (cause) {
    await release();
    if (!String(codeOf(cause)).startsWith('E')) throw cause;
    throw describeLaunchFailure(
      launch,
      cause,
      'it, or its interpreter, is not in the sandbox. Add its folder to sandbox.read',
    );
  }
}

function writeGeneratedFiles({ fileFolder, files }: GeneratedFiles): () => Promise<void> {
  try {
    return writePrivateFiles(fileFolder, files);
  } catch (cause) {
    const message = `The agent's rules could not be written: ${messageOf(cause)}. Set TMPDIR to a folder that can be written.`;
    throw new AcpProviderConnectionError('acp_provider_launch_failed', message, { cause });
  }
}

/** The system says ENOENT for a missing folder, a missing program and a missing interpreter alike. */
function describeLaunchFailure(
  { executable, cwd }: ProcessTreeOptions,
  cause: unknown,
  missingPart = 'the interpreter that it names does not exist',
): Error {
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
  if (existsSync(executable)) return failure(missingPart);
  return new AcpProviderConnectionError(
    'acp_provider_executable_not_found',
    `${quote(executable)} does not exist. Install the agent, or correct the path.`,
  );
}
