import type { Stats } from 'node:fs';
import type { Delta, FileState } from '../changes/deltas.js';
import { isSettled, toText } from '../changes/disk.js';
import { entryOf } from '../changes/entries.js';
import type { SnapshotStore } from '../changes/snapshot-store.js';
import { refusalOf } from '../errors.js';
import { Folder } from '../merge/folder.js';
import { MAX_MERGED_BYTES } from '../merge/merge.js';
import type { Ledger } from './ledger.js';

/** Notes how the project has the files that are too large for the base, unless they changed during the copying. */
export function stampOriginals(project: string, store: SnapshotStore, copiedAtMs: number): Ledger['originals'] {
  const folder = new Folder(project);
  const originals: Ledger['originals'] = {};
  for (const [path, { id, size }] of store.unkeptInBase()) {
    const stats = folder.stat(path);
    if (stats?.size === size && isSettled(stats, copiedAtMs)) originals[id] = stampIdOf(stats);
  }
  return originals;
}

/** The deltas, with the content's id for each large file that has been read. */
export function withLargeIds(deltas: readonly Delta[], { largeIds }: Ledger): Delta[] {
  function known(state: FileState | undefined): FileState | undefined {
    const id = state && largeIds[state.id];
    return state && id ? { ...state, id, isKept: true } : state;
  }
  return deltas.map(({ path, before, after }) => ({ path, before: known(before), after: known(after) }));
}

/**
 * Gets what the snapshots passed over, and notes it in the ledger: a file's new content from the copy,
 * and its old content from the project, if it has not been touched there since the copying.
 */
export function readLargeFiles(
  deltas: readonly Delta[],
  folders: { readonly project: string; readonly path: string },
  store: SnapshotStore,
  ledger: Ledger,
): void {
  const [project, copy] = [new Folder(folders.project), new Folder(folders.path)];
  function take(folder: Folder, path: string, state: FileState, stamp: string | undefined): boolean {
    const fits = (stats: Stats | undefined): stats is Stats =>
      stats !== undefined && stats.size <= MAX_MERGED_BYTES && stampIdOf(stats) === stamp;
    const stats = folder.stat(path);
    const bytes = fits(stats) && folder.read(path, stats);
    if (!bytes || !fits(folder.stat(path))) return false;
    ledger.largeIds[state.id] = store.keep(bytes);
    return true;
  }

  const written = new Set(deltas.filter(({ after }) => after).map(({ path }) => toText(path).toLowerCase()));
  const missing = deltas.filter(({ path, before, after }) => {
    // A snapshot takes a file that it may not look at for missing, which must not delete the user's file.
    if (!after && !written.has(toText(path).toLowerCase()) && mayHaveFile(copy, path)) return true;
    if (before?.isKept === false && !take(project, path, before, ledger.originals[before.id])) return true;
    return after?.isKept === false && !take(copy, path, after, after.id);
  });
  if (missing.length === 0) return;
  throw refusalOf(
    'workspace_content_missing',
    'These cannot be read, or are too large to merge',
    missing.map(({ path }) => path),
    'Name them in `exclude`, and copy them by hand.',
  );
}

function stampIdOf(stats: Stats): string {
  return entryOf(stats, true).id;
}

function mayHaveFile(folder: Folder, path: string): boolean {
  try {
    return folder.stat(path)?.isDirectory() === false;
  } catch {
    return true;
  }
}
