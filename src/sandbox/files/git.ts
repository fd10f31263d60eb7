import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin } from './mounts.js';
import { entriesOf, look, tracePath } from './trace-path.js';

const MAX_FILE_BYTES = 2 ** 18;
const MAX_NESTED = 1000;
const MAX_CONFIG_FILES = 100;
/** Each of these runs a program, or tells git where to find the files that do. */
const CONTROL_FILES = ['hooks', 'config', 'config.worktree', 'commondir'];

export interface GitFolder {
  readonly path: string;
  /** The top folder of the checkout: the workspace, or a folder above it. */
  readonly workTree: string;
}

/** The git folder of the workspace, if it lies outside, as that of a worktree, a submodule or a sub-folder does. */
export async function findOuterGitFolder(workspace: string, closed: readonly string[]): Promise<GitFolder | undefined> {
  for (let top = workspace; !closed.some((folder) => isWithin(top, folder)); top = dirname(top)) {
    const stats = look(join(top, '.git'));
    if (!stats) continue;
    const path = stats.isDirectory() ? join(top, '.git') : await followGitFile(top);
    return path && !isWithin(workspace, path) ? { path, workTree: top } : undefined;
  }
  return undefined;
}

/** The git folder that the `.git` file in `folder` names. */
export async function readGitFile(folder: string): Promise<string | undefined> {
  return realFrom(folder, /^gitdir: (.+)/.exec(await readSmallFile(join(folder, '.git')))?.[1]);
}

/** Git takes any folder with these entries for a repository, whatever the folder is called. */
export function looksLikeGitFolder(names: readonly string[]): boolean {
  return names.includes('HEAD') && (names.includes('refs') || names.includes('commondir'));
}

/** A `.git` file can name any repository on the machine, so it counts only if that repository names it back. */
async function followGitFile(top: string): Promise<string | undefined> {
  const own = await readGitFile(top);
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
  // A worktree uses the config of its main repository.
  const common = realFrom(gitFolder, await readSmallFile(join(gitFolder, 'commondir'))) ?? gitFolder;
  const configs = new Set([join(common, 'config'), join(gitFolder, 'config.worktree')]);
  const hooks: string[] = [];
  // Iterating a set also visits what is added on the way.
  for (const file of configs) {
    const config = await readSmallFile(file);
    for (const path of valuesOf(config, 'hooksPath')) hooks.push(resolve(workTree, path));
    for (const included of valuesOf(config, 'path'))
      if (configs.size < MAX_CONFIG_FILES) configs.add(resolve(dirname(file), included));
  }
  return [
    ...CONTROL_FILES.map((name) => join(gitFolder, name)),
    ...configs,
    // Husky's hooks are in `.husky/_`, and run the scripts in the folder above.
    ...hooks.map((path) => (basename(path) === '_' ? dirname(path) : path)),
  ];
}

/** The values of `key` in any section, without quotes or comments. Git is not run, since the file may be hostile. */
function valuesOf(config: string, key: string): string[] {
  const setting = new RegExp(String.raw`^[ \t]*(?:\[[^\]\n]*\][ \t]*)?${key}[ \t]*=((?:"[^"\n]*"|[^"#;\n])*)`, 'gim');
  return [...config.matchAll(setting)].map(([, value = '']) => value.trim().replaceAll('"', '')).filter(Boolean);
}

function realFrom(base: string, path: string | undefined): string | undefined {
  return path ? tracePath(resolve(base, path.trim()))?.real : undefined;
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
