// The program of a thread that copies files. It answers each batch with its first failure, if there was one.
import {
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fchmodSync,
  futimesSync,
  openSync,
  readSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { parentPort } from 'node:worker_threads';
import type { Entry, Path } from './survey.js';

export type CopyFailure = Pick<NodeJS.ErrnoException, 'code' | 'message'>;

/** A file that fits in here is read and written, which takes half the time of the system's copy. */
const buffer = Buffer.allocUnsafe(32 * 2 ** 10);
/** Without EXCL, Node truncates the new file, which makes ext4 write it to the disk at once. */
const COPY_FLAGS = constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL;

parentPort?.on('message', (batch: readonly Entry[]) => parentPort?.postMessage(copyAll(batch)));

function copyAll(batch: readonly Entry[]): CopyFailure | undefined {
  for (const entry of batch) {
    const from = asPath(entry.from);
    try {
      copy(from, asPath(entry.to), entry);
    } catch (error) {
      const { code, message } = error as CopyFailure;
      // The user's own programs go on working, and may have deleted the file.
      if (code !== 'ENOENT' || existsSync(from)) return { code, message };
    }
  }
  return undefined;
}

function copy(from: Path, to: Path, { size, mode, atimeMs, mtimeMs }: Entry): void {
  const times = [atimeMs / 1000, mtimeMs / 1000] as const;
  // A file of another size has changed since it was listed, and may not fit any more.
  if (size >= buffer.length || readStart(from) !== size) {
    copyFileSync(from, to, COPY_FLAGS);
    utimesSync(to, ...times);
    return;
  }
  const file = openSync(to, 'wx');
  try {
    writeFileSync(file, buffer.subarray(0, size));
    fchmodSync(file, mode & 0o777);
    futimesSync(file, ...times);
  } finally {
    closeSync(file);
  }
}

function readStart(path: Path): number {
  const file = openSync(path, 'r');
  try {
    return readSync(file, buffer);
  } finally {
    closeSync(file);
  }
}

/** A Buffer comes to a thread as plain bytes. */
function asPath(path: Path): Path {
  return typeof path === 'string' ? path : Buffer.from(path);
}
