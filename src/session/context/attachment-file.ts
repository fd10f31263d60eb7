import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import type { Workspace } from '../../conversation/policy/workspace.js';
import { messageOf } from '../../support/errors.js';
import { realLocation, segmentsBelow } from '../../support/paths.js';
import { openPinned } from '../../support/pinned-folder.js';

/**
 * The one place where an attachment is read from this machine. It returns at most one byte more than `maxBytes`, and
 * its errors hold only the cause. `confined` is the workspace of an agent in the sandbox.
 */
export async function readAttachmentFile(
  path: string,
  maxBytes: number,
  confined: Workspace | undefined,
): Promise<Buffer> {
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    await using file = await (confined
      ? openPinned(await followSafeLinks(path, confined))
      : open(path, constants.O_RDONLY | constants.O_NONBLOCK));
    if (!(await file.stat()).isFile()) throw new Error('it is not a regular file');
    return await buffer(file.createReadStream({ end: maxBytes, autoClose: false }));
  } catch (error) {
    throw new Error(getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error));
  }
}

/** A confined agent could replace a file with a link, to have the host read for it what it cannot. */
async function followSafeLinks(path: string, { roots, onDisk }: Workspace): Promise<string> {
  const real = await realLocation(path, onDisk);
  if (real === path || roots.some((root) => segmentsBelow(root, real))) return onDisk(real);
  throw new Error('a link leads it out of the sandbox. If you mean that file, give its real path');
}
