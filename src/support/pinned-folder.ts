// Node has no `openat`. On Linux, a path through /proc/self/fd does the same job.
import { constants } from 'node:fs';
import { type FileHandle, lstat, mkdir, open, rename, rm } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { codeOf } from './errors.js';

/** Opens a folder without the right to list it. Node has no name for this flag. */
const O_PATH = 0o10000000;
const FOLDER_FLAGS = O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW;

/**
 * Runs `use` with another path to the same place, which keeps leading there even if a folder on the way is swapped
 * for a link. Fails if one is a link already.
 */
export async function withPinnedPath<Result>(
  path: string,
  { createFolders }: { readonly createFolders: boolean },
  use: (pinned: string) => Promise<Result>,
): Promise<Result> {
  let folder = await open('/', FOLDER_FLAGS);
  try {
    for (const segment of dirname(path).split('/').filter(Boolean)) {
      const parent = folder;
      folder = await openFolder(`/proc/self/fd/${parent.fd}/${segment}`, createFolders);
      await parent.close();
    }
    return await use(`/proc/self/fd/${folder.fd}/${basename(path)}`);
  } finally {
    await folder.close();
  }
}

/** Opens a file for reading, through no link. A named pipe does not make it wait. */
export function openPinned(path: string): Promise<FileHandle> {
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;
  return withPinnedPath(path, { createFolders: false }, (pinned) => open(pinned, flags));
}

/** Replaces a file in one step, through no link. A file that exists keeps its mode. */
export function writePinned(path: string, content: string, newMode = 0o666): Promise<void> {
  return withPinnedPath(path, { createFolders: true }, async (pinned) => {
    const old = await lstat(pinned).catch(() => undefined);
    const temporary = `${dirname(pinned)}/.${crypto.randomUUID()}`;
    const file = await open(temporary, 'wx', newMode);
    try {
      if (old?.isFile()) await file.chmod(old.mode);
      await file.writeFile(content);
      await rename(temporary, pinned);
    } finally {
      await file.close();
      await rm(temporary, { force: true });
    }
  });
}

async function openFolder(path: string, create: boolean): Promise<FileHandle> {
  try {
    return await open(path, FOLDER_FLAGS);
  } catch (error) {
    if (!create || codeOf(error) !== 'ENOENT') throw error;
    await mkdir(path).catch((failure: unknown) => {
      if (codeOf(failure) !== 'EEXIST') throw failure;
    });
    return open(path, FOLDER_FLAGS);
  }
}
