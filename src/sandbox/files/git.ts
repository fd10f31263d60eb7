import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin } from './mounts.js';
import { entriesOf, look, tracePath } from './trace-path.js';

const MAX_FILE_BYTES = 2 ** 18;
const MAX_NESTED = 1000;
/** Each of these runs a program, or tells git where to find the files that do. */
const CONTROL_FILES = ['hooks', 'config', 'config.worktree', 'commondir'];

export interface GitFolder {
  readonly path: string;
  /** True for a repository that holds more than the workspace. A commit there would delete all that is not shown. */
  readonly isWider: boolean;
}

/** The git folder of the workspace, if it lies outside, as that of a worktree, a submodule or a sub-folder does. */
export async function findOuterGitFolder(workspace: string, closed: readonly string[]): Promise<GitFolder | undefined> {
  for (let top = workspace; !closed.some((folder) => isWithin(top, folder)); top = dirname(top)) {
    const stats = look(join(top, '.git'));
    if (!stats) continue;
    const path = stats.isDirectory() ? join(top, '.git') : await followGitFile(top);
    return path && !isWithin(workspace, path) ? { path, isWider: top !== workspace } : undefined;
  }
  return undefined;
}

/** A `.git` file can name any repository on the machine, so it counts only if that repository names it back. */
async function followGitFile(top: string): Promise<string | undefined> {
  const realFrom = (base: string, path?: string): string | undefined =>
    path ? tracePath(resolve(base, path.trim()))?.real : undefined;
  const own = realFrom(top, /^gitdir: (.+)/.exec(await readSmallFile(join(top, '.git')))?.[1]);
  if (!own || isWithin(top, own)) return undefined;
  if (realFrom(own, await readSmallFile(join(own, 'gitdir'))) === join(top, '.git'))
    return basename(dirname(own)) === 'worktrees' ? dirname(dirname(own)) : undefined;
  const [workTree] = valuesOf(await readSmallFile(join(own, 'config')), 'worktree');
  return realFrom(own, workTree) === top ? own : undefined;
}

/** A git folder, with those of its submodules and worktrees. */
export function listGitFolders(root: string): string[] {
  const isGitFolder = (folder: string): boolean => folder === root || look(join(folder, 'HEAD')) !== undefined;
  const folders = [root];
  for (const folder of folders) {
    // A submodule's name can have slashes, so its git folder can lie some levels down.
    const parents = isGitFolder(folder) ? [join(folder, 'modules'), join(folder, 'worktrees')] : [folder];
    for (const parent of parents.filter((path) => look(path)?.isDirectory() && folders.length < MAX_NESTED)) {
      for (const entry of entriesOf(parent)) if (entry.isDirectory()) folders.push(join(parent, entry.name));
    }
  }
  return folders.filter(isGitFolder);
}

/** The files of one git folder through which git could be made to run a program later. They need not exist. */
export async function listControlFiles(gitFolder: string, workTree: string): Promise<string[]> {
  const config = await readSmallFile(join(gitFolder, 'config'));
  const hooks = valuesOf(config, 'hooksPath').map((path) => resolve(workTree, path));
  return [
    ...CONTROL_FILES.map((name) => join(gitFolder, name)),
    // Husky's hooks are in `.husky/_`, and run the scripts in the folder above.
    ...hooks.map((path) => (basename(path) === '_' ? dirname(path) : path)),
    ...valuesOf(config, 'path').map((included) => resolve(gitFolder, included)),
  ];
}

/** Git is not asked, because it would act on this file, which may be hostile. */
function valuesOf(config: string, key: string): string[] {
  const lines = config.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=(.+)$`, 'gim'));
  return [...lines].map(([, value = '']) => value.trim().replace(/^"(.*)"$/, '$1'));
}

async function readSmallFile(path: string): Promise<string> {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => undefined);
  try {
    const stats = await file?.stat();
    return file && stats?.isFile() && stats.size <= MAX_FILE_BYTES ? await file.readFile('utf8') : '';
  } finally {
    await file?.close();
  }
}
