import { mkdirSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, isAbsolute, join } from 'node:path';
import { ignore, retryableCleanup } from '../support/cleanup.js';
import { guard } from './supervisor.js';

/**
 * Creates `folder`, which must not exist yet, with these files, for this user alone. Returns the function that removes
 * it, which may be called again after a failure. If the host dies first, the guardian removes the folder.
 */
export function writePrivateFiles(
  folder: string,
  files: ReadonlyMap<string, string | Uint8Array>,
): () => Promise<void> {
  // The guardian runs in another folder, where a relative path would name something else.
  if (!isAbsolute(folder))
    throw new TypeError(`A private folder needs an absolute path, not ${JSON.stringify(folder)}.`);
  for (const name of files.keys()) {
    if (basename(name) !== name) throw new TypeError(`A private file needs a plain name, not ${JSON.stringify(name)}.`);
  }

  // This throws if the folder exists, so we never write to, or remove, a folder that someone else made.
  mkdirSync(folder, { mode: 0o700 });
  const stopGuarding = guard({ folder });
  const remove = retryableCleanup(async () => {
    await rm(folder, { recursive: true, force: true });
    stopGuarding();
  });

  try {
    for (const [name, content] of files) writeFileSync(join(folder, name), content, { mode: 0o600, flag: 'wx' });
  } catch (error) {
    remove().catch(ignore);
    throw error;
  }
  return remove;
}
