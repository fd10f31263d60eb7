import type { Contents, Delta, FileState } from '../changes/deltas.js';

/** A file or a link, with the means to get its bytes. */
export interface Entry extends Pick<FileState, 'kind' | 'mode' | 'folderModes'> {
  read(): Promise<Buffer>;
}

/** What a path must become. Without an `entry` it is removed. */
export type Verdict = 'unchanged' | 'conflict' | { readonly entry: Entry | undefined };

/** Decides what becomes of one path, which is `present` now, when the delta's change is made to it. */
export async function mergeOne(
  { before, after }: Delta,
  present: Entry | undefined,
  contents: Contents,
): Promise<Verdict> {
  const [base, theirs] = await Promise.all([before && contents.read(before), after && contents.read(after)]);
  // The bytes are read again when they are written, so that only one file is in memory at a time.
  const wanted = after && { ...after, read: () => contents.read(after) };
  if (!present) return after ? (before ? 'conflict' : { entry: wanted }) : 'unchanged';

  const ours = await present.read();
  const isAsBefore = present.kind === before?.kind && base?.equals(ours);
  if (!wanted || !theirs) return isAsBefore ? { entry: undefined } : 'conflict';
  if (present.kind !== wanted.kind) return isAsBefore ? { entry: wanted } : 'conflict';

  const changedBits = before?.kind === 'file' && wanted.kind === 'file' ? before.mode ^ wanted.mode : 0;
  const mode = (present.mode & ~changedBits) | (wanted.mode & changedBits);
  const keepsBytes = theirs.equals(ours) || (before?.kind === wanted.kind && base?.equals(theirs));
  if (keepsBytes) return mode === present.mode ? 'unchanged' : { entry: { ...present, mode } };
  if (isAsBefore) return { entry: { ...wanted, mode } };

  const areFiles = before?.kind === 'file' && wanted.kind === 'file';
  const merged = base && areFiles && (await contents.merge(base, ours, theirs));
  if (!merged) return 'conflict';
  return merged.equals(ours) && mode === present.mode
    ? 'unchanged'
    : { entry: { kind: 'file', mode, read: async () => merged } };
}
