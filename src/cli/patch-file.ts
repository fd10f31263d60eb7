import { access, constants, lstat, realpath, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../support/errors.js';
import { CommandError, EXIT, usageError } from './failures.js';

/** Writes the turn's patch. Rejects, and leaves no file, if there is none or it cannot be written whole. */
export type SavePatch = (patch: string | undefined) => Promise<void>;

/** Removes an earlier run's patch, which must not pass for this one's, and finds a bad path before the work is done. */
export async function preparePatchFile(path: string): Promise<SavePatch> {
  try {
    if (
      path === '' ||
      path === '-' ||
      path.endsWith('/') ||
      (await lstat(path).catch(() => undefined))?.isFile() === false
    )
      throw new Error('it must be a plain file, and not a folder, a link or a stream');
    const file = join(await realpath(dirname(path)), basename(path));
    await access(join(dirname(file), '/'), constants.W_OK);
    await rm(file, { force: true });
    return (patch) =>
      replace(file, patch).catch((error: unknown) => {
        throw new CommandError('patch_not_written', `${path} was not written: ${messageOf(error)}.`, EXIT.failed);
      });
  } catch (error) {
    throw usageError(`--patch cannot write ${path}: ${messageOf(error)}.`);
  }
}

/** The file may be in the workspace, where the agent can have put a file or a link of its own in the way. */
async function replace(file: string, patch: string | undefined): Promise<void> {
  if ((await realpath(dirname(file))) !== dirname(file)) throw new Error('its folder has been replaced by a link');
  await rm(file, { force: true });
  if (patch === undefined) throw new Error('the turn has no patch');
  await writeFile(file, patch, { flag: 'wx' }).catch(async (error: unknown) => {
    await rm(file, { force: true });
    throw error;
  });
}
