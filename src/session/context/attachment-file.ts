import { constants } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../../support/errors.js';
import { segmentsBelow } from '../../support/paths.js';
import { openPinned } from '../../support/pinned-folder.js';

/**
 * The one place where an attachment is read from this machine. It returns at most one byte more than `maxBytes`, and
 * its errors hold only the cause. `sandboxRoots` are the folders of an agent that is confined.
 */
export async function readAttachmentFile(
  path: string,
  maxBytes: number,
  sandboxRoots: readonly string[] | undefined,
): Promise<Buffer> {
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    await using file = await (sandboxRoots
      ? openPinned(await followSafeLinks(path, sandboxRoots))
      : open(path, constants.O_RDONLY | constants.O_NONBLOCK));
    if (!(await file.stat()).isFile()) throw new Error('it is not a regular file');
    return await buffer(file.createReadStream({ end: maxBytes, autoClose: false }));
  } catch (error) {
    throw new Error(getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error));
  }
}

/** A confined agent could replace a file with a link, to have the host read for it what it cannot. */
async function followSafeLinks(path: string, roots: readonly string[]): Promise<string> {
  const real = await realpath(path);
  if (real === path || roots.some((root) => segmentsBelow(root, real))) return real;
  throw new Error('a link leads it out of the sandbox. If you mean that file, give its real path');
}
