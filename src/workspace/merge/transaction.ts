// Writes many files all or nothing. The new files are first made in a staging folder, where a full disk harms nothing.
// Then each old file is moved there and the new one into its place. Moving them back needs no free space.
import {
  closeSync,
  existsSync,
  fchmodSync,
  lchownSync,
  openSync,
  renameSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { isWithin } from '../../sandbox/files/mounts.js';
import { readJson } from '../../sandbox/home/sign-in-copy.js';
import { ignore } from '../../support/cleanup.js';
import { ifMissing, messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { refusalOf, WorkspaceError, writeFailure } from '../errors.js';
import { Folder, versionOf } from './folder.js';
import type { Entry } from './three-way.js';

export interface Write {
  readonly path: string;
  /** The file that was there when the merge was decided. */
  readonly replaces: Stats | undefined;
  /** Absent to remove the file. */
  readonly entry: Entry | undefined;
}

const journalSchema = z.lazy(() =>
  z.object({
    version: z.literal(1),
    root: z.string(),
    staging: z.string().startsWith('.acp-host-'),
    /** It is empty until all the new files are staged. `made` is the new file's version. */
    moves: z.array(z.object({ path: z.string(), made: z.string().optional() })),
  }),
);
type Journal = z.output<typeof journalSchema>;

export interface Journaling {
  /** A private folder. The caller lets one merge or recovery use it at a time. */
  readonly folder: string;
  /** A file on the same drive as `folder`, which gets this text if, and only if, the merge stands. */
  readonly receipt: { readonly path: string; readonly text: string };
}

const JOURNAL = 'journal.json';
/** Moving this file to the receipt's place is the one step that makes a merge final. */
const DRAFT = 'receipt';

/** Removals must come first in `writes`. */
export async function writeAll(root: string, writes: readonly Write[], journaling?: Journaling): Promise<void> {
  const folder = new Folder(root);
  const staging = `.acp-host-${crypto.randomUUID()}`;
  const journal: Journal = { version: 1, root, staging, moves: [] };
  const own = journaling && join(journaling.folder, staging.slice(1));
  async function record(moves: Journal['moves']): Promise<void> {
    if (own) await writeFileAtomic(join(own, JOURNAL), JSON.stringify({ ...journal, moves }), { mode: 0o600 });
    journal.moves = moves;
  }

  try {
    if (own) {
      await mkdir(own, { recursive: true, mode: 0o700 });
      await writeFile(join(own, DRAFT), journaling.receipt.text, { mode: 0o600, flush: true });
    }
    await record([]);
    await mkdir(join(root, staging), { mode: 0o700 });
    // After a kill, the user's next `git add` must not take the folder in.
    await writeFile(join(root, staging, '.gitignore'), '*\n');
    const moves: Journal['moves'] = [];
    for (const [index, write] of writes.entries())
      moves.push({ path: write.path, made: await stage(folder, `${staging}/new-${index}`, write) });
    await record(moves);
    for (const [index, write] of writes.entries()) put(folder, staging, index, write);
    if (own) renameSync(join(own, DRAFT), journaling.receipt.path);
  } catch (cause) {
    rollBack(journal);
    await cleanUp(journal, own);
    throw writeFailure(cause);
  }
  // The merge stands, so what is left over is no reason to say that it failed.
  await cleanUp(journal, own).catch(ignore);
}

/** Finishes or rolls back each merge in, above or below `root` that a killed process left half done. */
export async function recoverMerges(journalFolder: string, root: string): Promise<void> {
  for (const name of (await readdir(journalFolder).catch(ifMissing)) ?? []) {
    const own = join(journalFolder, name);
    if (!existsSync(join(own, JOURNAL))) await rm(own, { recursive: true, force: true });
    const { data: journal } = journalSchema.safeParse(await readJson(join(own, JOURNAL)));
    if (!journal || !(isWithin(root, journal.root) || isWithin(journal.root, root))) continue;
    if (existsSync(join(own, DRAFT))) rollBack(journal);
    await cleanUp(journal, own);
  }
}

async function stage(folder: Folder, path: string, { entry, replaces }: Write): Promise<string | undefined> {
  if (!entry) return undefined;
  const bytes = await entry.read();
  // A host that is root must not take the user's files from them.
  const owner = process.getuid?.() === 0 ? (replaces ?? folder.stat('.')) : undefined;
  folder.at(path, (place) => {
    const descriptor = entry.kind === 'link' ? void symlinkSync(bytes, place) : openSync(place, 'wx', 0o600);
    try {
      if (owner) lchownSync(place, owner.uid, owner.gid);
      if (descriptor === undefined) return;
      writeFileSync(descriptor, bytes);
      fchmodSync(descriptor, entry.mode);
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  });
  return versionOf(folder.stat(path));
}

function put(folder: Folder, staging: string, index: number, { path, replaces, entry }: Write): void {
  if (!replaces && folder.stat(path)?.isDirectory()) folder.removeEmptyTree(path);
  if (versionOf(folder.stat(path)) !== versionOf(replaces))
    throw refusalOf('workspace_conflict', 'This changed while it was being merged', [path], 'Try again.');
  if (replaces) move(folder, path, `${staging}/old-${index}`);
  if (entry) move(folder, `${staging}/new-${index}`, path, entry.folderModes);
}

function rollBack({ root, staging, moves }: Journal): void {
  const folder = new Folder(root);
  try {
    for (const [index, step] of [...moves.entries()].reverse()) takeBack(folder, staging, index, step);
  } catch (cause) {
    const message = `A merge was cut short and could not be rolled back: ${messageOf(cause)}. The files that it replaced are in ${quote(join(root, staging))}.`;
    throw new WorkspaceError('workspace_write_failed', message, [], { cause });
  }
}

/** Removes the folders that the merge emptied, and what it made for itself. */
async function cleanUp({ root, staging, moves }: Journal, own: string | undefined): Promise<void> {
  const folder = new Folder(root);
  for (const { path, made } of moves) if (!made) folder.removeEmptyParents(path);
  await rm(join(root, staging), { recursive: true, force: true });
  if (own) await rm(own, { recursive: true, force: true });
}

function takeBack(folder: Folder, staging: string, index: number, { path, made }: Journal['moves'][number]): void {
  if (made && versionOf(folder.stat(path)) === made) move(folder, path, `${staging}/new-${index}`);
  const old = `${staging}/old-${index}`;
  if (!folder.stat(old)) {
    if (made) folder.removeEmptyParents(path);
    return;
  }
  // After a kill, somebody may have edited the new file. That edit stays, with the old file beside it.
  move(folder, old, folder.stat(path) ? `${path}.before${staging}` : path);
}

function move(folder: Folder, from: string, to: string, folderModes: Entry['folderModes'] = []): void {
  folder.at(from, (source) =>
    folder.at(to, (target) => renameSync(source, target), { createFolders: true, folderModes }),
  );
}
