import { lstat, mkdir, readlink, realpath, rm, symlink } from 'node:fs/promises';
import { isAbsolute, join, relative } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { withPinnedPath, writePinned } from '../../support/pinned-folder.js';
import { isWithin, type Mount, type Mounts } from '../files/mounts.js';
import { look, tracePath } from '../files/trace-path.js';
import type { StateFolder } from '../options.js';
import { digestOf, type SignInFile } from './sign-in-copy.js';

const XDG_FOLDERS = {
  XDG_CONFIG_HOME: '.config',
  XDG_DATA_HOME: '.local/share',
  XDG_STATE_HOME: '.local/state',
  XDG_CACHE_HOME: '.cache',
};

type Environment = Readonly<Record<string, string>>;

/** The user's own folders, as their environment places them. */
export class UserFolders {
  readonly home: string;
  readonly #env: Environment;

  constructor(home: string, env: Environment) {
    this.home = home;
    this.#env = env;
  }

  /** Holds every private HOME. */
  get sandboxes(): string {
    return this.locate({ path: '.local/state/acp-host/sandboxes' });
  }

  locate({ path, variable, homeVariable }: StateFolder): string {
    const setting = (name?: string): string | undefined => {
      const value = name && this.#env[name]?.replace(/^~(?=\/|$)/, this.home);
      return value && isAbsolute(value) ? value : undefined;
    };
    const [xdgVariable, usual = ''] = Object.entries(XDG_FOLDERS).find(([, folder]) => isWithin(folder, path)) ?? [];
    const xdgFolder = setting(xdgVariable);
    const byDefault = xdgFolder
      ? join(xdgFolder, relative(usual, path))
      : join(setting(homeVariable) ?? this.home, path);
    return setting(variable) ?? byDefault;
  }
}

/** Inside, each folder is at its usual place under HOME, so the variables that move one are left out. */
export function withoutFolderVariables(env: Environment, folders: readonly StateFolder[]): Record<string, string> {
  const moving = folders.flatMap(({ variable, homeVariable }) => [variable, homeVariable]);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('XDG_') && !moving.includes(name)));
}

export interface HomeOwner {
  readonly name: string;
  readonly workspace: string;
  readonly folders: readonly StateFolder[];
}

/** Puts a lasting folder of this agent and workspace at the path of the user's HOME, with the user's settings in it. */
export async function mountPrivateHome(mounts: Mounts, user: UserFolders, owner: HomeOwner): Promise<SignInFile[]> {
  const id = `${owner.name.replace(/[^\w@-]/g, '_').slice(0, 64)}-${digestOf(`${owner.name}\0${owner.workspace}`).slice(0, 16)}`;
  await mkdir(join(user.sandboxes, id, 'home'), { recursive: true, mode: 0o700 });
  const root = await realpath(join(user.sandboxes, id));
  const home = join(root, 'home');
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
      const record = join(root, `sign-in-${digestOf(join(folder.path, name)).slice(0, 16)}.json`);
      signIns.push({ original: join(original, name), copy: join(home, folder.path, name), record });
    }
  }
  return signIns;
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
