import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin } from './mounts.js';
import { entriesOf, look, tracePath } from './trace-path.js';

const MAX_FILE_BYTES = 2 ** 18;
const MAX_NESTED = 1000;
const MAX_CONFIG_FILES = 100;
/** Lists the repositories whose objects this one borrows. */
export const ALTERNATES = 'objects/info/alternates';
/** Each of these runs a program, tells git where to find the files that do, or decides what a later sandbox shows. */
const CONTROL_FILES = ['hooks', 'config', 'config.worktree', 'commondir', ALTERNATES];

export interface GitFolder {
  readonly path: string;
  /** The top folder of the checkout: the workspace, or a folder above it. */
  readonly workTree: string;
}

/** The nearest folder, from `folder` up, that has a `.git`. */
export function findWorkTree(folder: string, closed: readonly string[]): string | undefined {
  if (closed.some((path) => isWithin(folder, path))) return undefined;
  if (look(join(folder, '.git'))) return folder;
  return folder === dirname(folder) ? undefined : findWorkTree(dirname(folder), closed);
}

/** The repository around a folder. A worktree has a git folder of its `own`, and shares the `common` one. */
export interface Repository {
  readonly top: string;
  readonly own: string;
  readonly common: string;
}

export async function findRepository(folder: string): Promise<Repository | undefined> {
  const top = findWorkTree(folder, []);
  if (!top) return undefined;
  const own = (await readGitFile(top)) ?? join(top, '.git');
  return { top, own, common: await commonFolderOf(own) };
}

async function commonFolderOf(gitFolder: string): Promise<string> {
  return realFrom(gitFolder, await readSmallFile(join(gitFolder, 'commondir'))) ?? gitFolder;
}

/** The git folder that the `.git` file in `folder` names. */
export async function readGitFile(folder: string): Promise<string | undefined> {
  return realFrom(folder, /^gitdir: (.+)/.exec(await readSmallFile(join(folder, '.git')))?.[1]);
}

/** Git takes any folder with these entries for a repository, whatever the folder is called. */
export function looksLikeGitFolder(names: readonly string[]): boolean {
  return names.includes('HEAD') && (names.includes('refs') || names.includes('commondir'));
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
export async function listControlFiles(
  gitFolder: string,
  workTree: string,
  userConfigs: readonly string[] = [],
): Promise<string[]> {
  // A worktree uses the config of its main repository.
  const common = await commonFolderOf(gitFolder);
  const configs = new Set([join(common, 'config'), join(gitFolder, 'config.worktree'), ...userConfigs]);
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
export function valuesOf(config: string, key: string): string[] {
  const setting = new RegExp(String.raw`^[ \t]*(?:\[[^\]\n]*\][ \t]*)?${key}[ \t]*=((?:"[^"\n]*"|[^"#;\n])*)`, 'gim');
  return [...config.matchAll(setting)].map(([, value = '']) => value.trim().replaceAll('"', '')).filter(Boolean);
}

export function realFrom(base: string, path: string | undefined): string | undefined {
  return path ? tracePath(resolve(base, path.trim()))?.real : undefined;
}

export async function readSmallFile(path: string): Promise<string> {
  return (await readStart(path, MAX_FILE_BYTES)).toString();
}

/** The first bytes of a file. It is empty if the path is missing, or is not a plain file. */
export async function readStart(path: Buffer | string, maxBytes: number, flags = 0): Promise<Buffer> {
  // Without O_NONBLOCK, opening a named pipe would wait for ever.
  const file = await open(path, constants.O_RDONLY | constants.O_NONBLOCK | flags).catch(() => undefined);
  try {
    const stats = await file?.stat();
    if (!file || !stats?.isFile()) return Buffer.alloc(0);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(stats.size, maxBytes)));
    return buffer.subarray(0, bytesRead);
  } finally {
    await file?.close();
  }
}
