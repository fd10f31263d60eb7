import { randomBytes } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { look } from '../../sandbox/files/trace-path.js';
import { UserFolders } from '../../sandbox/home/user-folders.js';
import { ignore } from '../../support/cleanup.js';
import { ifMissing } from '../../support/errors.js';
import { realLocation } from '../../support/paths.js';
import {
  deleteInBackground,
  holdFolder,
  PrivateCopy,
  RECORD_FILE,
  REMOVED_PREFIX,
  removeFolder,
  TREE,
} from './private-copy.js';

/** The folder of all of a user's private copies. */
export interface Store {
  readonly path: string;
  readonly home: string;
}

export async function locateStore(overrides: Readonly<Record<string, string | undefined>> = {}): Promise<Store> {
  const { HOME, XDG_STATE_HOME = '' } = { ...process.env, ...overrides };
  const user = new UserFolders(HOME || homedir(), { XDG_STATE_HOME });
  return { home: user.home, path: await realLocation(user.locate({ path: '.local/state/acp-host/workspaces' })) };
}

export const newCopyId = (): string => randomBytes(6).toString('hex');

/** The copies whose records can be read. It also clears away what a kill left half copied or half deleted. */
export async function readStore({ path }: Store): Promise<PrivateCopy[]> {
  const copies: PrivateCopy[] = [];
  for (const name of (await readdir(path).catch(ifMissing)) ?? []) {
    const folder = join(path, name);
    if (name.startsWith(REMOVED_PREFIX)) deleteInBackground(folder);
    else if (/^[\da-f]{12}$/.test(name)) {
      const copy = await PrivateCopy.read(folder).catch(ignore);
      if (copy) copies.push(copy);
      // A folder gets its tree only once it is held.
      else if (look(join(folder, TREE))) await removeIfUnfinished(folder).catch(ignore);
    }
  }
  return copies;
}

/** It rejects if the folder is still being filled. */
export async function removeIfUnfinished(folder: string): Promise<void> {
  const release = await holdFolder(folder, 1);
  try {
    if (!(await readdir(folder)).includes(RECORD_FILE)) await removeFolder(folder);
  } finally {
    await release();
  }
}
