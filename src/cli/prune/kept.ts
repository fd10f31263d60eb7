import { readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { defaultFolders } from '../../installations/default-folders.js';
import { userInstallations } from '../../installations/user-installations.js';
import { findWorkspace } from '../../sandbox/home/drive.js';
import { isLockHeld, isStateFolderHeld, RECORD_FILE, readStateRecord } from '../../sandbox/home/state-folder.js';
import { type KeptWorkspace, listWorkspaces } from '../../session/index.js';
import { ifMissing } from '../../support/errors.js';
import { deleteNamedSession, listNamedSessions, type SessionRecord, sessionsFolder } from '../named-sessions.js';
import { possibleHomesOf, userFolders } from '../private-homes.js';
import { lockOf } from '../session-files.js';
import { removeFolder } from './folders.js';

export type State = 'kept' | 'gone' | 'in use' | 'unreachable' | 'unknown' | 'unapplied';

/** One thing that acp-host keeps on disk. */
export interface Kept {
  readonly kind: 'private copy' | 'private home' | 'named session' | 'web chats' | 'installation' | 'cache';
  readonly name: string;
  readonly path: string;
  readonly workspace?: string;
  /** As it is now. Only what is `gone` may be removed. */
  findState(): Promise<State>;
  remove?(): Promise<void>;
}

export async function listKept(onBroken: (error: unknown) => void): Promise<Kept[]> {
  const sessions = await listNamedSessions(onBroken);
  // The dot-folder holds the sign-ins of running sandboxes.
  const homes = (await foldersIn(userFolders().sandboxes)).filter((path) => !basename(path).startsWith('.'));
  const installations = await userInstallations().list();
  const caches = await foldersIn(dirname(defaultFolders().catalogs));
  const chats = await foldersIn(join(dirname(sessionsFolder()), 'chats'));
  const owners = new Map(sessions.flatMap((one) => possibleHomesOf(one.binding).map((home) => [home, one] as const)));
  const findState = async (): Promise<State> => 'kept';
  return [
    ...(await Promise.all(homes.map((path) => privateHome(path, owners.get(path))))),
    ...(await listWorkspaces()).map(privateCopy),
    ...sessions.map(namedSession),
    ...installations.map(
      ({ id, version, directory }): Kept => ({
        kind: 'installation',
        name: `${id}@${version}`,
        path: directory,
        findState,
      }),
    ),
    ...chats.map((path): Kept => ({ kind: 'web chats', name: basename(path), path, findState })),
    ...caches.map((path): Kept => ({ kind: 'cache', name: basename(path), path, findState })),
  ];
}

/** A home of version 0.2.0 has no record, but a named session may tell whose it is. */
async function privateHome(path: string, session: SessionRecord | undefined): Promise<Kept> {
  const record = await readStateRecord(path);
  const workspace = record?.workspace ?? session?.binding.cwd;
  return {
    kind: 'private home',
    name: record?.agent ?? session?.binding.agent ?? basename(path),
    path,
    workspace,
    async findState() {
      if ((await isStateFolderHeld(path)) || (session && (await isLockHeld(lockOf(session.file))))) return 'in use';
      return workspace === undefined ? 'unknown' : stateOf(workspace, record?.drive ?? session?.drive);
    },
    remove: () => removeFolder(path, RECORD_FILE),
  };
}

/** It has no `remove`, since only its owner may delete work. */
function privateCopy({ id, path, project, isInUse }: KeptWorkspace): Kept {
  return {
    kind: 'private copy',
    name: id,
    path,
    workspace: project,
    findState: async () => (isInUse ? 'in use' : 'unapplied'),
  };
}

function namedSession(record: SessionRecord): Kept {
  const { cwd, location } = record.binding;
  return {
    kind: 'named session',
    name: record.name,
    path: record.file,
    workspace: location === undefined ? cwd : `${cwd} at ${location}`,
    async findState() {
      if (await isLockHeld(lockOf(record.file))) return 'in use';
      return location === undefined ? stateOf(cwd, record.drive) : 'kept';
    },
    remove: () => deleteNamedSession(record),
  };
}

async function stateOf(workspace: string, drive: SessionRecord['drive']): Promise<State> {
  const found = await findWorkspace(workspace, drive);
  return found === 'present' ? 'kept' : found;
}

async function foldersIn(parent: string): Promise<string[]> {
  const entries = (await readdir(parent, { withFileTypes: true }).catch(ifMissing)) ?? [];
  return entries.flatMap((entry) => (entry.isDirectory() ? [join(parent, entry.name)] : [])).sort();
}
