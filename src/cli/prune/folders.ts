import { chmod, lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { stopSignal } from '../interrupts.js';

const BLOCK_BYTES = 512;

/** The space that `path` takes on disk. Links are not followed, and what cannot be read counts as nothing. */
export async function measure(path: string): Promise<number> {
  stopSignal.throwIfAborted();
  const stats = await lstat(path).catch(ignore);
  let bytes = (stats?.blocks ?? 0) * BLOCK_BYTES;
  if (stats?.isDirectory())
    for (const name of (await readdir(path).catch(ignore)) ?? []) bytes += await measure(join(path, name));
  return bytes;
}

/** Removes `last` after all else in the folder, so that a removal which is cut short can be repeated. */
export async function removeFolder(folder: string, last: string): Promise<void> {
  await makeWritable(folder);
  for (const name of await readdir(folder))
    if (name !== last) await rm(join(folder, name), { recursive: true, force: true });
  await rm(folder, { recursive: true, force: true });
}

/** Some tools, such as Go, make their caches read-only. */
async function makeWritable(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true }))
    if (entry.isDirectory()) await makeWritable(join(folder, entry.name));
}
