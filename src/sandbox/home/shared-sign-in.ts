// One short-lived copy of a sign-in serves every sandbox that uses it, in all of the user's host processes.
// The guardian runs this too, so it must import nothing large.
import { existsSync } from 'node:fs';
import { mkdir, readdir, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { acquireFileLock, identityOf } from '../../process/file-lock.js';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { sha256 } from '../../support/digest.js';
import { withPinnedPath, writePinned } from '../../support/pinned-folder.js';
import { OWNER_ONLY, readCopy, readJson, removeCopy, syncSignIn, warnOfFailure } from './sign-in-copy.js';

/** One sandbox's use of the sign-ins of one state folder. It is stored as JSON, for whoever must clean up after it. */
export interface SignInUse {
  readonly version: 1;
  /** Holds `files`, which the agents see, the records, and a file in `uses` for each use. */
  readonly store: string;
  /** The host process's identity, a dot, and a random part. */
  readonly id: string;
  readonly files: readonly SignInFile[];
}

export interface SignInFile {
  /** Its path within the shared files. */
  readonly name: string;
  readonly original: string;
  /** The link that leads to the copy from the private HOME, unless a folder above it is a link. */
  readonly link?: { readonly path: string; readonly target: string };
}

let queue: Promise<unknown> = Promise.resolve();

export function sharedFilesOf(store: string): string {
  return join(store, 'files');
}

/** Registers the use, and makes the shared folder. `prepare` runs first, under the same lock. */
export function beginUse(use: SignInUse, warn: Warn, prepare: () => Promise<void>): Promise<void> {
  return withLock(use, async () => {
    // A running agent may have just put new tokens in place of its link, which this use is about to restore.
    for (const id of await endAbandonedUses(use.store, warn)) await syncStoredUse(use.store, id, warn);
    await prepare();
    for (const folder of [sharedFilesOf(use.store), join(use.store, 'uses')])
      await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(join(use.store, 'uses', use.id), JSON.stringify(use));
  });
}

/** `isNew` marks the first call for this use. */
export function syncUse(use: SignInUse, warn: Warn, isNew: boolean): Promise<void> {
  return withLock(use, () => syncFiles(use, warn, { isNew }));
}

/** Saves the last refresh. The last use takes the copies with it. */
export async function endUse(use: SignInUse, warn: Warn): Promise<void> {
  if (!existsSync(use.store)) return;
  await withLock(use, async () => {
    if (existsSync(join(use.store, 'uses', use.id))) await syncFiles(use, warn);
    await rm(join(use.store, 'uses', use.id), { force: true });
    await endAbandonedUses(use.store, warn);
  });
}

/** A host and its guardian can die together, as in a power cut. Returns the IDs of the uses that go on. */
async function endAbandonedUses(store: string, warn: Warn): Promise<string[]> {
  const running: string[] = [];
  for (const id of await readdir(join(store, 'uses')).catch(() => [])) {
    if (id.startsWith(`${identityOf(Number.parseInt(id, 10))}.`)) {
      running.push(id);
      continue;
    }
    await syncStoredUse(store, id, warn);
    await rm(join(store, 'uses', id));
  }
  if (running.length === 0) await rm(store, { recursive: true, force: true });
  return running;
}

async function syncStoredUse(store: string, id: string, warn: Warn): Promise<void> {
  const use: Partial<SignInUse> = await readJson(join(store, 'uses', id));
  if (use.version === 1 && use.files) await syncFiles({ store, files: use.files }, warn);
}

async function syncFiles(
  { store, files }: Pick<SignInUse, 'store' | 'files'>,
  warn: Warn,
  { isNew = false } = {},
): Promise<void> {
  for (const { name, original, link } of files) {
    const copy = join(sharedFilesOf(store), name);
    const record = join(store, `${sha256(name).slice(0, 16)}.json`);
    try {
      const wasShared = existsSync(record);
      // An agent that saves by renaming has put a file in the link's place. One from before this use may be stale.
      const replaced = link && wasShared && !isNew ? await readCopy(link.path) : undefined;
      if (replaced !== undefined) await writePinned(copy, replaced, OWNER_ONLY);
      if (link && replaced !== undefined) await restoreLink(link);

      const isSignedIn = await syncSignIn({ original, copy, record }, warn);
      if (link) await (isSignedIn ? restoreLink(link, { overFile: isNew || !wasShared }) : removeLink(link));
    } catch (error) {
      warnOfFailure(original, error, warn);
    }
  }
}

type Link = NonNullable<SignInFile['link']>;

/** Works in one step, so that the agent never finds its sign-in missing. */
function restoreLink({ path, target }: Link, { overFile = true } = {}): Promise<void> {
  return withPinnedPath(path, { createFolders: true }, async (pinned) => {
    const present = await readlink(pinned).catch(ignore);
    if (present === target || (present === undefined && !overFile && existsSync(pinned))) return;
    const temporary = `${dirname(pinned)}/.${crypto.randomUUID()}`;
    await symlink(target, temporary);
    await rename(temporary, pinned).finally(() => rm(temporary, { force: true }));
  });
}

/** With no link, what an agent stores for a user who is not signed in stays in its own HOME. */
async function removeLink({ path, target }: Link): Promise<void> {
  if ((await readlink(path).catch(ignore)) === target) await removeCopy(path);
}

/** The sandboxes of one process take turns here, since a contended file lock makes them sleep. */
function withLock({ store }: SignInUse, work: () => Promise<void>): Promise<void> {
  const done = queue.then(async () => {
    const release = await acquireFileLock(join(dirname(store), 'lock'), { signal: AbortSignal.timeout(10_000) });
    await work().finally(release);
  });
  queue = done.catch(ignore);
  return done;
}
