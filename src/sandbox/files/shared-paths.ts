import { constants, lstatSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { refusedPath } from '../errors.js';
import type { SandboxOptions } from '../options.js';
import { isWithin, type Mount } from './mounts.js';
import { type Trace, tracePath } from './trace-path.js';

const KERNEL_FOLDERS = ['/proc', '/dev'];

export interface Boundaries {
  /** The user's HOME folders. None is shared whole. */
  readonly homes: readonly string[];
  /** Where agents and the sandbox keep the user's state. None becomes writable. */
  readonly statePaths: readonly string[];
}

export interface SharedPaths {
  readonly workspace: string;
  /** The caller's own choice of HOME. */
  readonly home: string | undefined;
  readonly mounts: readonly Mount[];
}

/** Checks the paths that the caller shares, and returns their mounts. A relative path starts at the current folder. */
export function resolveSharedPaths(cwd: string, options: SandboxOptions, boundaries: Boundaries): SharedPaths {
  const { read = [], write = [], workspace: access = 'write' } = options;
  if (options.home) createHome(options.home);
  const shared = [
    ...read.map((path) => locate(path, 'read', 'sandbox.read')),
    locate(cwd, access, 'The workspace'),
    ...write.map((path) => locate(path, 'write', 'sandbox.write')),
    ...(options.home ? [locate(options.home, 'write', 'sandbox.home')] : []),
  ];
  const workspace = shared[read.length] as Shared;
  const agentsOwn = shared.filter((entry) => entry === workspace || entry.kind === 'write').map(({ real }) => real);
  for (const entry of shared) assertShareable(entry, entry === workspace, agentsOwn, boundaries);
  if (process.getuid?.() === 0) for (const entry of shared) assertOpenToPlainRoot(entry);

  const mounts = shared.flatMap(({ kind, real, links }): Mount[] => [
    ...links.map((link): Mount => ({ kind: 'link', ...link })),
    { kind, path: real, inode: lstatSync(real, { bigint: true }).ino },
  ]);
  return { workspace: workspace.real, home: options.home && shared.at(-1)?.real, mounts };
}

interface Shared extends Trace {
  readonly kind: 'read' | 'write';
  /** Names it at the start of a message. */
  readonly label: string;
}

function locate(path: string, kind: Shared['kind'], option: string): Shared {
  const label = `${option} ${quote(resolve(path))}`;
  const trace = tracePath(resolve(path));
  if (!trace) throw refusedPath(`${label} does not exist. Create it, or correct the path.`);
  return { ...trace, kind, label };
}

function assertShareable(
  { real, links, kind, label }: Shared,
  isWorkspace: boolean,
  agentsOwn: readonly string[],
  { homes, statePaths }: Boundaries,
): void {
  if (real === '/' || homes.some((home) => isWithin(real, home)))
    throw refusedPath(`${label} would show the agent all of HOME. Choose a folder below it.`);
  if (KERNEL_FOLDERS.includes(real) || isWithin('/proc', real))
    throw refusedPath(`${label} belongs to the kernel, and the sandbox has its own. Leave it out.`);

  // The workspace may lie inside a state folder, since some agents keep their worktrees there.
  const overlaps = (state: string): boolean => isWithin(real, state) || (!isWorkspace && isWithin(state, real));
  const state = kind === 'write' ? statePaths.find(overlaps) : undefined;
  if (state)
    throw refusedPath(`${label} would let the agent change ${quote(state)}, which later runs trust. Choose another.`);

  const planted = links.find((link) => agentsOwn.some((root) => isWithin(root, link.path) && !isWithin(root, real)));
  if (planted) {
    throw refusedPath(
      `${label} leads through the link ${quote(planted.path)}, which a checkout or an agent may have made, to ${quote(real)}. ` +
        'If you mean that place, give its real path.',
    );
  }
}

/** Inside, root has no privilege. So another user's folder gives it only what the folder's mode gives to others. */
function assertOpenToPlainRoot({ real, kind, label }: Shared): void {
  const groups = [process.getgid?.(), ...(process.getgroups?.() ?? [])];
  let needed = kind === 'write' ? constants.R_OK | constants.W_OK : constants.R_OK;
  for (let path = real; path !== '/'; path = dirname(path), needed = constants.X_OK) {
    const { uid, gid, mode } = lstatSync(path);
    const granted = groups.includes(gid) ? mode >> 3 : mode;
    if (uid === 0 || (granted & needed) === needed) continue;
    throw refusedPath(
      `${label} cannot be used: ${quote(path)} belongs to user ${uid}, and root has no privilege in the sandbox. ` +
        `Run acp-host as that user, as with \`docker run --user ${uid}:${gid}\`, or work in a copy that root owns.`,
    );
  }
}

function createHome(path: string): void {
  try {
    mkdirSync(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw refusedPath(`sandbox.home ${quote(path)} cannot be made a folder: ${messageOf(error)}. Choose another.`);
  }
}
