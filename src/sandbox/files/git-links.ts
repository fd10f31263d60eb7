// A `.git` file or a list of alternates can name any repository on the machine, and an agent may have written it.
// So what it names is shown only with some sign that git made the link.
import type { Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { locateStateFolder } from '../home/state-folder.js';
import type { UserFolders } from '../home/user-folders.js';
import {
  ALTERNATES,
  type GitFolder,
  listGitFolders,
  readGitFile,
  readSmallFile,
  readStart,
  realFrom,
  valuesOf,
} from './git.js';
import { isWithin } from './mounts.js';
import { entriesOf, look } from './trace-path.js';

const MAX_INDEX_BYTES = 2 ** 20;
const MAX_FILES_COMPARED = 200;
const MAX_LENDERS = 100;
/** In an entry of git's index, the change time comes this far before the inode. */
const INODE_OFFSET = 20;

export interface Link {
  readonly path: string;
  readonly isTrusted: boolean;
}

/** The repository's main git folder, for the checkout at `top`. */
export async function findGitFolder(top: string): Promise<Link | undefined> {
  if (look(join(top, '.git'))?.isDirectory()) return { path: join(top, '.git'), isTrusted: true };
  const path = await readGitFile(top);
  if (!path || !look(join(path, 'HEAD'))) return undefined;
  if (isWithin(top, path)) return { path, isTrusted: path !== top };
  if (basename(dirname(path)) === 'worktrees') {
    const namesItBack = realFrom(path, await readSmallFile(join(path, 'gitdir'))) === join(top, '.git');
    return { path: dirname(dirname(path)), isTrusted: namesItBack };
  }
  const config = await readSmallFile(join(path, 'config'));
  const [workTree] = valuesOf(config, 'worktree');
  if (workTree) return { path, isTrusted: realFrom(path, workTree) === top };

  // `--separate-git-dir` leaves no path that leads back.
  if (look(join(path, 'index'))) return { path, isTrusted: await indexesFileOf(path, top) };
  const isEmpty = entriesOf(join(path, 'objects')).length <= 2 && entriesOf(join(path, 'objects/pack')).length === 0;
  return { path, isTrusted: isEmpty && basename(path) !== '.git' && valuesOf(config, 'bare')[0] === 'false' };
}

/** The object folders that a repository and its submodules borrow from, as after `git clone --reference`. */
export async function findLenders({ path: main, workTree }: GitFolder, user: UserFolders): Promise<Link[]> {
  const lenders = new Map<string, boolean>();

  async function follow(gitFolder: string): Promise<void> {
    const list = join(gitFolder, ALTERNATES);
    const stats = look(list);
    if (!stats?.isFile()) return;
    // A clone writes its config after its alternates, and no agent can write that config.
    const configuredAt = look(join(isWithin(main, gitFolder) ? main : gitFolder, 'config'))?.ctimeMs ?? 0;
    const isFromClone = stats.ctimeMs <= configuredAt && !wasSandboxed(workTree, stats.ctimeMs, user);
    for (const line of (await readSmallFile(list)).split('\n').slice(0, MAX_LENDERS)) {
      const path = realFrom(join(gitFolder, 'objects'), line);
      if (!path || basename(path) !== 'objects' || lenders.has(path) || lenders.size >= MAX_LENDERS) continue;
      // Submodules are cloned later, and borrow from the submodules of the same lender.
      const isOfLender = [...lenders].some(([other, isTrusted]) => isTrusted && isWithin(dirname(other), path));
      const isTrusted = isOfLender || isFromClone;
      lenders.set(path, isTrusted);
      if (isTrusted) await follow(dirname(path));
    }
  }
  for (const folder of listGitFolders(main)) await follow(folder);
  return [...lenders].map(([path, isTrusted]) => ({ path, isTrusted }));
}

/** Whether an agent worked in this folder before that time, and so could have made the whole repository. */
function wasSandboxed(folder: string, beforeMs: number, user: UserFolders): boolean {
  const sinceMs = look(folder)?.birthtimeMs ?? 0;
  return entriesOf(user.sandboxes).some(({ name }) => {
    const state = join(user.sandboxes, name);
    const agent = name.replace(/-[\da-f]+$/, '');
    const madeMs = locateStateFolder(user, agent, folder) === state ? look(state)?.birthtimeMs : undefined;
    return madeMs !== undefined && sinceMs <= madeMs && madeMs <= beforeMs;
  });
}

/** Whether the index records a file of this checkout by its inode, which an agent cannot choose. */
async function indexesFileOf(gitFolder: string, top: string): Promise<boolean> {
  const index = await readStart(join(gitFolder, 'index'), MAX_INDEX_BYTES);
  const paths = [top];
  for (const path of paths) {
    const stats = look(path);
    if (stats?.isFile() && isRecorded(index, stats)) return true;
    if (stats?.isDirectory() && paths.length < MAX_FILES_COMPARED)
      for (const { name } of entriesOf(path).slice(0, MAX_FILES_COMPARED)) paths.push(join(path, name));
  }
  return false;
}

function isRecorded(index: Buffer, { ino, birthtimeMs }: Stats): boolean {
  // The inode, and then the start of a plain file's mode.
  const field = Buffer.from([0, 0, 0, 0, 0, 0, 0x81]);
  field.writeUInt32BE(ino % 2 ** 32);
  const entry = index.indexOf(field) - INODE_OFFSET;
  if (entry < 0) return false;
  // A file that is newer than the entry has only reused the inode.
  return birthtimeMs <= index.readUInt32BE(entry) * 1000 + Math.ceil(index.readUInt32BE(entry + 4) / 1e6);
}
