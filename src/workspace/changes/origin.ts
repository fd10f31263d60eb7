import { join } from 'node:path';
import { asFolder, isSettled } from './disk.js';
import { type Entry, entryOf } from './entries.js';
import type { PrivateGit } from './private-git.js';
import type { Snapshot, Vouch } from './scan.js';

/** The folder that the recorded one is a fresh copy of. */
export interface Origin {
  readonly folder: string;
  /** A time before the first file was copied. */
  readonly copiedAtMs: number;
}

/** `original` is the snapshot of the origin, and `root` is the copy. */
export async function vouchForCopy(
  root: string,
  { folder: source, copiedAtMs }: Origin,
  original: Snapshot,
  git: PrivateGit,
  signal: AbortSignal,
): Promise<Vouch> {
  const packed = await packBlobs(original, git, signal);
  const filesByFolder = new Map<string, ReadonlyMap<string, Entry>>();
  const sourceLength = asFolder(source).length;
  for (const [folder, { files }] of original) filesByFolder.set(root + folder.slice(sourceLength), files);
  const objects = join(git.folder, 'objects');
  const nowMs = Date.now();
  return (folder, name, stats) => {
    const known = filesByFolder.get(folder)?.get(name);
    if (known?.objects === undefined || !packed.has(known.objects)) return undefined;
    // A file that changed after the copying began may have been copied in either state.
    const isSame = isSettled(known, copiedAtMs) && stats.isFile() && stats.size === known.size;
    return isSame ? entryOf(stats, isSettled(stats, nowMs), known.id, objects) : undefined;
  };
}

/** Packs the original's blobs into our own git folder, since the user may prune them. Returns the repositories that had them all. */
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
  const packed = new Set<string>();
  for (const [objects, ids] of idsByRepository) {
    const env = { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${objects.replace(/["\\]/g, '\\$&')}"` };
    const args = ['pack-objects', '-q', '--window=0', join(git.folder, 'objects/pack/pack')];
    try {
      await git.run(args, { env, input: `${ids.join('\n')}\n`, signal });
      packed.add(objects);
    } catch {
      // A partial clone lacks blobs. Its files are read instead.
      signal.throwIfAborted();
    }
  }
  return packed;
}
