import type { Stats } from 'node:fs';
import type { Contents, Delta } from '../changes/deltas.js';
import { refusalOf } from '../errors.js';
import { Folder, parentsOf } from './folder.js';
import { type Entry, mergeOne } from './three-way.js';
import { type Journaling, type Write, writeAll } from './transaction.js';

/** A file that has grown past this is not read. It cannot be the one that was kept. */
export const MAX_MERGED_BYTES = 2 ** 30;
const UNSAFE_NAME = /^(\.{0,2}|\.git)$/i;

export interface MergeOptions {
  /** With it, `recoverMerges` can roll back a merge whose process was killed. */
  readonly journaling?: Journaling;
  /** The only permission bits that a written file may have. */
  readonly modeMask?: number;
}

/**
 * Makes each delta's change in the folder as it is now, all or nothing, and keeps what else has changed there.
 * Undo, redo and apply are all this. Returns the deltas that changed something.
 */
export async function mergeInto(
  root: string,
  deltas: readonly Delta[],
  contents: Contents,
  { journaling, modeMask = 0o7777 }: MergeOptions = {},
): Promise<Delta[]> {
  const writes = await planMerge(new Folder(root), deltas, contents);
  const masked = writes.map(({ entry, ...write }) => ({
    ...write,
    entry: entry && { ...entry, mode: entry.mode & modeMask },
  }));
  if (writes.length > 0 || journaling) await writeAll(root, masked, journaling);
  return writes.map(({ delta }) => delta);
}

/** Resolves or rejects as `mergeInto` would, and writes nothing. */
export async function previewMerge(root: string, deltas: readonly Delta[], contents: Contents): Promise<Delta[]> {
  return (await planMerge(new Folder(root), deltas, contents)).map(({ delta }) => delta);
}

async function planMerge(
  folder: Folder,
  deltas: readonly Delta[],
  contents: Contents,
): Promise<(Write & { delta: Delta })[]> {
  const missing = deltas.filter(({ before, after }) => before?.isKept === false || after?.isKept === false);
  if (missing.length > 0) throw contentMissing(missing.map(({ path }) => path));

  const writes: (Write & { delta: Delta })[] = [];
  const conflicts: string[] = [];
  const unreadable: string[] = [];
  const removed = new Set<string>();
  const removedInodes = new Set<number>();
  // Removals come first, since they may clear the way for a file or a folder.
  for (const delta of [...deltas.filter(({ after }) => !after), ...deltas.filter(({ after }) => after)]) {
    const { path } = delta;
    if (path.split('/').some((name) => UNSAFE_NAME.test(name))) {
      conflicts.push(path);
      continue;
    }
    const found = folder.stat(path);
    // Where case does not count, `foo` finds the `Foo` that is about to be removed.
    const isLeaving = found?.nlink === 1 && removedInodes.has(found.ino);
    const stats = found?.isDirectory() || isLeaving ? undefined : found;
    const verdict = isMergeable(stats)
      ? await mergeOne(delta, stats && entryAt(folder, path, stats), contents).catch(() => undefined)
      : 'conflict';

    if (!verdict) unreadable.push(path);
    else if (verdict === 'unchanged') continue;
    else if (verdict === 'conflict' || (!stats && isInTheWay(folder, path, found, removed))) conflicts.push(path);
    else {
      writes.push({ delta, path, replaces: stats, entry: verdict.entry });
      if (verdict.entry || !stats) continue;
      removed.add(path);
      removedInodes.add(stats.ino);
    }
  }
  if (unreadable.length > 0) throw contentMissing(unreadable);
  if (conflicts.length > 0) {
    const remedy = 'Take back your own changes to them, or move them aside, and try again.';
    throw refusalOf(
      'workspace_conflict',
      'These have changed since, in a way that cannot be merged',
      conflicts,
      remedy,
    );
  }
  return writes;
}

function isMergeable(stats: Stats | undefined): boolean {
  return !stats || stats.isSymbolicLink() || (stats.isFile() && stats.size <= MAX_MERGED_BYTES);
}

function entryAt(folder: Folder, path: string, stats: Stats): Entry {
  const kind = stats.isSymbolicLink() ? 'link' : 'file';
  return { kind, mode: stats.mode & 0o7777, read: async () => folder.read(path, stats) };
}

/** Whether a new file would need the place of something that stays: a folder with files, or a file or link above it. */
function isInTheWay(folder: Folder, path: string, found: Stats | undefined, removed: ReadonlySet<string>): boolean {
  if (!found?.isDirectory())
    return parentsOf(path).some((parent) => folder.stat(parent)?.isDirectory() === false && !removed.has(parent));
  for (const file of folder.filesIn(path)) if (!removed.has(file)) return true;
  return false;
}

export function contentMissing(paths: readonly string[]): Error {
  const problem = 'These were too large to keep, or can no longer be read';
  return refusalOf('workspace_content_missing', problem, paths, 'Put them right by hand.');
}
