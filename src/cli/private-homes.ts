import { homedir } from 'node:os';
import { synonymsOf } from '../agents/agent-names.js';
import { locateStateFolder } from '../sandbox/home/state-folder.js';
import { UserFolders } from '../sandbox/home/user-folders.js';
import type { SessionBinding } from '../session/index.js';

export function userFolders(): UserFolders {
  return new UserFolders(homedir(), { XDG_STATE_HOME: process.env.XDG_STATE_HOME ?? '' });
}

/** Where this conversation's private home would be, under each name of its agent. */
export function possibleHomesOf({ agent, cwd, location }: SessionBinding): string[] {
  if (location !== undefined) return [];
  return synonymsOf(agent).map((name) => locateStateFolder(userFolders(), name, cwd));
}
