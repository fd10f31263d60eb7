import { mkdir, readdir, readFile, realpath, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { acquireFileLock } from '../../process/file-lock.js';
import { ignore } from '../../support/cleanup.js';
import { sha256 } from '../../support/digest.js';
import { codeOf } from '../../support/errors.js';
import { driveOf, driveSchema } from './drive.js';
import { readJson } from './sign-in-copy.js';
import type { UserFolders } from './user-folders.js';

export const RECORD_FILE = 'workspace.json';
/** Holds one lock for each session that uses the state folder. */
const HOLDERS = 'holders';

const recordSchema = z.lazy(() =>
  z.object({ version: z.literal(1), agent: z.string(), workspace: z.string().startsWith('/'), drive: driveSchema }),
);
export type StateRecord = z.infer<typeof recordSchema>;

/** Where the sandbox keeps what belongs to `name`, such as an agent, in one workspace. */
export function locateStateFolder(user: UserFolders, name: string, workspace: string): string {
  const id = `${name.replace(/[^\w@-]/g, '_').slice(0, 64)}-${sha256(`${name}\0${workspace}`).slice(0, 16)}`;
  return join(user.sandboxes, id);
}

/** Makes that folder if it is missing, records whose it is, and returns its real path. */
export async function openStateFolder(user: UserFolders, name: string, workspace: string): Promise<string> {
  const folder = locateStateFolder(user, name, workspace);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const record: StateRecord = { version: 1, agent: name, workspace, drive: await driveOf(workspace) };
  const text = `${JSON.stringify(record, null, 2)}\n`;
  const file = join(folder, RECORD_FILE);
  if (text !== (await readFile(file, 'utf8').catch(ignore))) {
    // It is slow to load, and most openings write nothing.
    const { default: writeFileAtomic } = await import('write-file-atomic');
    await writeFileAtomic(file, text, { mode: 0o600, fsync: false });
  }
  return realpath(folder);
}

/** Nothing for a folder of version 0.2.0, or one whose record is damaged or from a later release. */
export async function readStateRecord(folder: string): Promise<StateRecord | undefined> {
  return recordSchema.safeParse(await readJson(join(folder, RECORD_FILE))).data;
}

/** Keeps `acp-host prune` from the folder, until the function that it returns is called or this process dies. */
export async function holdStateFolder(folder: string): Promise<() => Promise<void>> {
  const lock = join(folder, HOLDERS, crypto.randomUUID());
  await acquireFileLock(lock);
  return () => rm(lock, { recursive: true, force: true, maxRetries: 3 });
}

export async function isStateFolderHeld(folder: string): Promise<boolean> {
  const holders = join(folder, HOLDERS);
  const locks = await readdir(holders).catch((error: unknown) => (codeOf(error) === 'ENOENT' ? [] : undefined));
  if (!locks) return true;
  for (const name of locks) if (await isLockHeld(join(holders, name))) return true;
  return false;
}

/** A lock that cannot be checked counts as held. */
export async function isLockHeld(lock: string): Promise<boolean> {
  const busy = new AbortController();
  const release = await acquireFileLock(lock, { signal: busy.signal, onBusy: () => busy.abort() }).catch(ignore);
  await release?.();
  return !release;
}
