import { lstat, mkdir, readlink, rm, symlink } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { sha256 } from '../../support/digest.js';
import { codeOf } from '../../support/errors.js';
import { withPinnedPath, writePinned } from '../../support/pinned-folder.js';
import { quote } from '../../support/text.js';
import type { Mount, Mounts } from '../files/mounts.js';
import { look, tracePath } from '../files/trace-path.js';
import type { StateFolder } from '../needs.js';
import { type SignInFile, syncSignIn } from './sign-in-copy.js';
import { holdStateFolder, openStateFolder } from './state-folder.js';
import type { UserFolders } from './user-folders.js';

const SIGN_IN_SYNC_MS = 2000;

export interface HomeOwner {
  readonly name: string;
  readonly workspace: string;
  readonly folders: readonly StateFolder[];
  readonly warn: Warn;
  /** Takes what must be undone when the sandbox has ended, or has failed to start. */
  addCleanup(cleanUp: () => unknown): void;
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

  const signIns: SignInFile[] = [];
  for (const folder of owner.folders) {
    const original = user.locate(folder);
    for (const name of folder.settings ?? []) {
      const source = tracePath(join(original, name))?.real;
      if (source) mounts.add({ kind: 'read', path: join(user.home, folder.path, name), source });
      else await removePlaceholder(join(home, folder.path, name));
    }
    // An earlier session may have put a link in the way. Nothing is written through it, and the agent goes without.
    for (const name of folder.markers ?? []) await writePinned(join(home, folder.path, name), '').catch(ignore);
    for (const name of folder.signIns ?? []) {
      const record = join(root, `sign-in-${sha256(join(folder.path, name)).slice(0, 16)}.json`);
      signIns.push({ original: join(original, name), copy: join(home, folder.path, name), record });
    }
  }
  return { env: {}, syncSignIns: await keepInStep(signIns, owner) };
}

async function keepInStep(signIns: SignInFile[], { warn, addCleanup }: HomeOwner): Promise<() => Promise<void>> {
  let syncing = Promise.resolve();
  function sync(): Promise<void> {
    syncing = syncing.then(async () => {
      for (const file of signIns) {
        await syncSignIn(file, warn).catch((error: unknown) =>
          warn(
            'sandbox_sign_in_not_saved',
            `${quote(file.original)} could not be kept in step with its copy (${codeOf(error)}).`,
          ),
        );
      }
    });
    return syncing;
  }
  const timer = setInterval(sync, SIGN_IN_SYNC_MS).unref();
  addCleanup(() => clearInterval(timer));
  return sync;
}

/**
 * Prepares a place under the lasting folder for a mount. An earlier session may have left a link there, which
 * bubblewrap would follow. A link of ours is made here too, since bubblewrap does not replace one.
 */
export async function clearWayFor(mount: Mount, place: string, folder: string): Promise<void> {
  const segments = relative(folder, place).split('/');
  const isFolder = mount.kind === 'empty' || look(('source' in mount && mount.source) || mount.path)?.isDirectory();
  for (let depth = 1; depth < segments.length; depth++)
    await removeUnless('folder', join(folder, ...segments.slice(0, depth)));
  if (mount.kind !== 'link') return removeUnless(isFolder ? 'folder' : 'file', place);

  await withPinnedPath(place, { createFolders: true }, async (pinned) => {
    if ((await readlink(pinned).catch(ignore)) === mount.target) return;
    await rm(pinned, { recursive: true, force: true });
    // A session that opens at the same moment may have made it.
    await symlink(mount.target, pinned).catch(ignore);
  });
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
