import { mkdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { sha256 } from '../../support/digest.js';
import type { UserFolders } from './user-folders.js';

/** Where the sandbox keeps what belongs to `name`, such as an agent, in one workspace. */
export function locateStateFolder(user: UserFolders, name: string, workspace: string): string {
  const id = `${name.replace(/[^\w@-]/g, '_').slice(0, 64)}-${sha256(`${name}\0${workspace}`).slice(0, 16)}`;
  return join(user.sandboxes, id);
}

/** Makes that folder if it is missing, and returns its real path. */
export async function openStateFolder(user: UserFolders, name: string, workspace: string): Promise<string> {
  const folder = locateStateFolder(user, name, workspace);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return realpath(folder);
}
