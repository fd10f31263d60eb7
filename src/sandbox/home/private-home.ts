import { lstat, mkdir, readlink, rm, symlink } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { withPinnedPath, writePinned } from '../../support/pinned-folder.js';
import type { Mount, Mounts } from '../files/mounts.js';
import { look, tracePath } from '../files/trace-path.js';
import type { Lifecycle } from '../lifecycle.js';
import type { StateFolder } from '../needs.js';
import { type MountedSignIns, mountSignIns } from './mount-sign-ins.js';
import { holdStateFolder, openStateFolder } from './state-folder.js';
import type { UserFolders } from './user-folders.js';

export interface HomeOwner extends Lifecycle {
  readonly name: string;
  readonly workspace: string;
  readonly folders: readonly StateFolder[];
}

export interface PrivateHome {
  /** Variables to set for the agent. */
  readonly env: Readonly<Record<string, string>>;
  /** Brings the sign-ins and their copies into agreement. It never rejects. */
  syncSignIns(): Promise<void>;
}

/** Puts a lasting folder of this agent and workspace at the path of the user's HOME, with the user's settings in it. */
export async function mountPrivateHome(mounts: Mounts, user: UserFolders, owner: HomeOwner): Promise<PrivateHome> {
  const root = await openStateFolder(user, owner.name, owner.workspace);
  owner.addCleanup(await holdStateFolder(root));
  const home = join(root, 'home');
  await mkdir(home, { recursive: true, mode: 0o700 });
  mounts.add({ kind: 'write', path: user.home, source: home });

  const env: Record<string, string> = {};
  const signIns: MountedSignIns[] = [];
  for (const folder of owner.folders) {
    const original = user.locate(folder);
    for (const name of folder.settings ?? []) {
      const source = tracePath(join(original, name))?.real;
      if (source) mounts.add({ kind: 'read', path: join(user.home, folder.path, name), source });
      else await removePlaceholder(join(home, folder.path, name));
    }
    // An earlier session may have put a link in the way. Nothing is written through it, and the agent goes without.
    for (const name of folder.markers ?? []) await writePinned(join(home, folder.path, name), '').catch(ignore);
    if (!folder.signIns?.length) continue;
    await clearFolders(home, folder.path.split('/'));
    const mounted = await mountSignIns(mounts, user, { ...owner, folder, home });
    signIns.push(mounted);
    Object.assign(env, mounted.env, folder.storedKeys?.(user.env));
  }
  return { env, syncSignIns: async () => void (await Promise.all(signIns.map(({ sync }) => sync()))) };
}

/**
 * Prepares a place under the lasting folder for a mount. An earlier session may have left a link there, which
 * bubblewrap would follow. A link of ours is made here too, since bubblewrap does not replace one.
 */
export async function clearWayFor(mount: Mount, place: string, folder: string): Promise<void> {
  const segments = relative(folder, place).split('/');
  const isFolder = mount.kind === 'empty' || look(('source' in mount && mount.source) || mount.path)?.isDirectory();
  await clearFolders(folder, segments.slice(0, -1));
  if (mount.kind !== 'link') return removeUnless(isFolder ? 'folder' : 'file', place);

  await withPinnedPath(place, { createFolders: true }, async (pinned) => {
    if ((await readlink(pinned).catch(ignore)) === mount.target) return;
    await rm(pinned, { recursive: true, force: true });
    // A session that opens at the same moment may have made it.
    await symlink(mount.target, pinned).catch(ignore);
  });
}

/** Removes whatever is not a folder along this path. */
async function clearFolders(root: string, segments: readonly string[]): Promise<void> {
  for (let depth = 1; depth <= segments.length; depth++)
    await removeUnless('folder', join(root, ...segments.slice(0, depth)));
}

async function removeUnless(kind: 'folder' | 'file', path: string): Promise<void> {
  const stats = look(path);
  if (!stats || (kind === 'folder' ? stats.isDirectory() : stats.isFile())) return;
  await withPinnedPath(path, { createFolders: false }, (pinned) => rm(pinned, { recursive: true, force: true }));
}

/** Mounting a file leaves an empty one behind. Once the user has removed theirs, the agent would try to read that. */
async function removePlaceholder(path: string): Promise<void> {
  if (!look(path)?.isFile()) return;
  await withPinnedPath(path, { createFolders: false }, async (pinned) => {
    if ((await lstat(pinned)).size === 0) await rm(pinned);
  }).catch(ignore);
}
