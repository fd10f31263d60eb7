// The program of a thread that copies files. It answers each batch with a report.
import {
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fchmodSync,
  fstatSync,
  futimesSync,
  openSync,
  readlinkSync,
  readSync,
  utimesSync,
  writeSync,
} from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import type { Entry, Path } from './survey.js';

export interface BatchReport {
  readonly failure?: Pick<NodeJS.ErrnoException, 'code' | 'message'>;
  /** For each file, whether it was still as it was listed once it had been read. */
  readonly wasAsListed: readonly boolean[];
}

/** A file that fits in here is read and written, which takes half the time of the system's copy. */
const buffer = Buffer.allocUnsafe(32 * 2 ** 10);
/** Without EXCL, Node truncates the new file, which makes ext4 write it to the disk at once. */
const COPY_FLAGS = constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL;
/** The modes from which the umask takes nothing, so that a new file needs no `chmod`. */
const modesThatArrive = new Set<number>();

parentPort?.on('message', (batch: readonly Entry[]) => parentPort?.postMessage(copyAll(batch)));

function copyAll(batch: readonly Entry[]): BatchReport {
  const wasAsListed = batch.map(() => false);
  for (const [index, entry] of batch.entries()) {
    const from = asPath(entry.from);
    try {
      // Without O_NONBLOCK, a pipe in the file's place would make this wait for ever.
      const source = openSync(from, constants.O_RDONLY | constants.O_NONBLOCK);
      try {
        copy(source, workerData.refusesLinks ? pin(source, from) : from, asPath(entry.to), entry);
        const { ino, ctimeMs } = fstatSync(source);
        // A large file is opened again by its name, which may have led to another file.
        wasAsListed[index] = entry.size < buffer.length && ino === entry.ino && ctimeMs === entry.ctimeMs;
      } finally {
        closeSync(source);
      }
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      // The user's own programs go on working, and may have deleted the file.
      if (code !== 'ENOENT' || existsSync(from)) return { failure: { code, message }, wasAsListed };
    }
  }
  return { wasAsListed };
}

/**
 * A sandboxed agent may have put a link on the file's way since it was listed, to have the host fetch what is hidden.
 * Returns a path that names the very file that is open. It needs Linux, as the sandbox does.
 */
function pin(source: number, from: Path): string {
  const pinned = `/proc/self/fd/${source}`;
  const real = readlinkSync(pinned);
  if (real === `${from}` || real === `${from} (deleted)`) return pinned;
  throw Object.assign(new Error(`${from} was replaced by a link while it was copied`), { code: 'ENOENT' });
}

function copy(source: number, from: Path, to: Path, { size, mode, atimeMs, mtimeMs }: Entry): void {
  const times = [atimeMs / 1000, mtimeMs / 1000] as const;
  // A file of another size has changed since it was listed, and may not fit any more.
  if (size >= buffer.length || readSync(source, buffer) !== size) {
    if (!fstatSync(source).isFile()) return;
    copyFileSync(from, to, COPY_FLAGS);
    utimesSync(to, ...times);
    return;
  }
  const file = openSync(to, 'wx', mode & 0o777);
  try {
    for (let written = 0; written < size; ) written += writeSync(file, buffer, written, size - written);
    if (!modesThatArrive.has(mode)) setMode(file, mode);
    futimesSync(file, ...times);
  } finally {
    closeSync(file);
  }
}

function setMode(file: number, mode: number): void {
  if (fstatSync(file).mode === mode) modesThatArrive.add(mode);
  else fchmodSync(file, mode & 0o777);
}

/** A Buffer comes to a thread as plain bytes. */
function asPath(path: Path): Path {
  return typeof path === 'string' ? path : Buffer.from(path);
}
