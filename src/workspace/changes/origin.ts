import { dirname, join } from 'node:path';
import { asFolder, isSettled, type SeenFiles } from './disk.js';
import { type Entry, entryOf } from './entries.js';
import type { PrivateGit } from './private-git.js';
import type { Snapshot, Vouch } from './scan.js';

/** The folder that the recorded one is a fresh copy of. */
export interface Origin {
  readonly folder: string;
  /** A time before the first file was copied. */
  readonly copiedAtMs: number;
  /** How files were when they were copied, so that they need no second look. */
  readonly seen?: SeenFiles;
}

/** Has `scan` record the copy in `root`, without reading the files that `original`, the snapshot of the origin, knows. */
export async function scanCopy(
  root: string,
  { folder: source, copiedAtMs }: Origin,
  original: Snapshot,
  git: PrivateGit,
  scan: (vouch: Vouch) => Promise<Snapshot>,
  signal: AbortSignal,
): Promise<Snapshot> {
  let lacking = new Set<string>();
  const filesByFolder = new Map<string, ReadonlyMap<string, Entry>>();
  const sourceLength = asFolder(source).length;
  // A file keeps its times when a folder above it is moved, so only the folder's own time shows that.
  const wasInPlace = (folder: string): boolean => {
    if (folder.length <= sourceLength) return true;
    const stamp = original.get(folder)?.stamp;
    return stamp !== undefined && isSettled(stamp, copiedAtMs) && wasInPlace(`${dirname(folder)}/`);
  };
  for (const [folder, { files }] of original)
    if (wasInPlace(folder)) filesByFolder.set(root + folder.slice(sourceLength), files);
  const objects = join(git.folder, 'objects');
  const nowMs = Date.now();
  const vouch: Vouch = (folder, name, stats) => {
    const known = filesByFolder.get(folder)?.get(name);
    if (known?.objects === undefined || lacking.has(known.objects)) return undefined;
    // A file that changed after the copying began may have been copied in either state.
    const isSame = isSettled(known, copiedAtMs) && stats.isFile() && stats.size === known.size;
    return isSame ? entryOf(stats, isSettled(stats, nowMs), known.id, objects) : undefined;
  };
  // Packing nearly always works, so the scan does not wait for it.
  const packing = packBlobs(original, git, signal);
  const snapshot = await scan(vouch).finally(() => packing);
  lacking = await packing;
  return lacking.size === 0 ? snapshot : scan(vouch);
}

/** Packs the original's blobs into our own git folder, since the user may prune them. Returns the repositories that lacked some. */
async function packBlobs(original: Snapshot, git: PrivateGit, signal: AbortSignal): Promise<Set<string>> {
  const idsByRepository = new Map<string, string[]>();
  for (const { files } of original.values()) {
    for (const { id, objects } of files.values()) {
      if (objects === undefined) continue;
      const ids = idsByRepository.get(objects) ?? [];
      idsByRepository.set(objects, ids);
      ids.push(id);
    }
  }
  const lacking = new Set<string>();
  for (const [objects, ids] of idsByRepository) {
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${objects.replace(/["\\]/g, '\\$&')}"` };
    const args = ['pack-objects', '-q', '--window=0', join(git.folder, 'objects/pack/pack')];
    try {
      await git.run(args, { env, input: `${ids.join('\n')}\n`, signal });
    } catch {
      // A partial clone lacks blobs. Its files are read instead.
      lacking.add(objects);
    }
  }
  return lacking;
}
