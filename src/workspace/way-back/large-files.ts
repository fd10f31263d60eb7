import type { Stats } from 'node:fs';
import type { Delta, FileState } from '../changes/deltas.js';
import { isSettled } from '../changes/disk.js';
import { entryOf } from '../changes/entries.js';
import type { SnapshotStore } from '../changes/snapshot-store.js';
import { refusalOf } from '../errors.js';
import { Folder } from '../merge/folder.js';
import { MAX_MERGED_BYTES } from '../merge/merge.js';
import type { Ledger } from './ledger.js';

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
  function take(
    folder: Folder,
    path: string,
    state: FileState | undefined,
    isRight: (stats: Stats) => boolean,
  ): boolean {
    if (!state || state.isKept) return true;
    const fits = (stats: Stats | undefined): stats is Stats =>
      stats !== undefined && !stats.isDirectory() && stats.size <= MAX_MERGED_BYTES && isRight(stats);
    const stats = folder.stat(path);
    const bytes = fits(stats) && folder.read(path, stats);
    if (!bytes || !fits(folder.stat(path))) return false;
    ledger.largeIds[state.id] = store.keep(bytes);
    return true;
  }

  const missing = deltas.filter(({ path, before, after }) => {
    const isUntouched = (stats: Stats): boolean =>
      isSettled(stats, ledger.copiedAtMs) && before?.id.startsWith(`${stats.size}-`) === true;
    const isAsScanned = (stats: Stats): boolean => entryOf(stats, true).id === after?.id;
    // A snapshot takes what it may not read for missing, which must not delete the user's file.
    if (!after && !isReachable(copy, path)) return true;
    return !take(project, path, before, isUntouched) || !take(copy, path, after, isAsScanned);
  });
  if (missing.length === 0) return;
  throw refusalOf(
    'workspace_content_missing',
    'These cannot be read, or are too large to merge',
    missing.map(({ path }) => path),
    'Name them in `exclude`, and copy them by hand.',
  );
}

function isReachable(folder: Folder, path: string): boolean {
  try {
    folder.stat(path);
    return true;
  } catch {
    return false;
  }
}
