// Version 0.2.0 kept a copy of each sign-in in every private HOME, and beside that HOME a record of it.
import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Warn } from '../../support/codes.js';
import { sha256 } from '../../support/digest.js';
import { look } from '../files/trace-path.js';
import { readCopy, readJson, readOriginal, removeCopy, saveRefresh } from './sign-in-copy.js';

/** Removes those copies of the file at `path` under HOME. A refresh that never reached the user is saved first. */
export async function removeLastingCopies(
  sandboxes: string,
  path: string,
  original: string,
  warn: Warn,
): Promise<void> {
  const recordName = `sign-in-${sha256(path).slice(0, 16)}.json`;
  const newestFirst = (await readdir(sandboxes))
    .map((name) => ({ record: join(sandboxes, name, recordName), copy: join(sandboxes, name, 'home', path) }))
    .filter(({ record }) => existsSync(record))
    .map((found) => ({ ...found, time: Number(look(found.copy)?.mtimeMs ?? 0) }))
    .sort((one, other) => other.time - one.time);

  for (const { record, copy } of newestFirst) {
    const [users, after, { digest }] = await Promise.all([readOriginal(original), readCopy(copy), readJson(record)]);
    // If the user's file has changed since the copy was made, it is the newer one.
    if (users && after && digest === sha256(users)) await saveRefresh(original, { users, before: users, after }, warn);
    await removeCopy(copy);
    await rm(record, { force: true });
  }
}
