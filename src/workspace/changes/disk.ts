import { closeSync, constants, fstatSync, openSync, readSync, type Stats } from 'node:fs';
import { join } from 'node:path';

/** Paths in the record have one character for each byte, since a file's name need not be UTF-8. */
export const toBytes = (text: string): string => Buffer.from(text).toString('latin1');
export const toText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();
export const asFolder = (path: string): string => toBytes(join(path, '/'));

/** Such a path for Node's file functions, which are quicker with a string. */
export const onDisk = (path: string): string | Buffer =>
  /[\x80-\xff]/.test(path) ? Buffer.from(path, 'latin1') : path;

/** Any edit changes one of these, since no program can set `ctimeMs` back. */
export type Stamp = Readonly<Pick<Stats, 'size' | 'mtimeMs' | 'ctimeMs' | 'ino'>>;

/** Plain files, by their paths as text. */
export type SeenFiles = ReadonlyMap<string, Stamp & Pick<Stats, 'mode'>>;

export const stampOf = ({ size, mtimeMs, ctimeMs, ino }: Stamp): Stamp => ({ size, mtimeMs, ctimeMs, ino });

export function isSameStamp(one: Stamp, other: Stamp): boolean {
  return (
    one.ctimeMs === other.ctimeMs && one.mtimeMs === other.mtimeMs && one.size === other.size && one.ino === other.ino
  );
}

/** A second edit within one tick of the file system's clock leaves the stamp as it is. Some tick every two seconds. */
export function isSettled({ ctimeMs }: Pick<Stamp, 'ctimeMs'>, nowMs: number): boolean {
  return ctimeMs < nowMs - (ctimeMs % 1000 === 0 ? 2100 : 50);
}

export function isMissing(error: unknown): boolean {
  return ['ENOENT', 'ENOTDIR', 'ELOOP'].includes((error as NodeJS.ErrnoException).code ?? '');
}

export interface Reading {
  /** From before the bytes were read. */
  readonly stats: Stats;
  /** Absent if there are too many. */
  readonly bytes?: Buffer;
  /** False if the file changed while it was read. */
  readonly isWhole: boolean;
}

/** Returns nothing if the path is missing or is not a plain file. */
export function readPlain(path: string, maxBytes: number, flags: number = constants.O_NOFOLLOW): Reading | undefined {
  let file: number | undefined;
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    file = openSync(onDisk(path), constants.O_RDONLY | constants.O_NONBLOCK | flags);
    const stats = fstatSync(file);
    if (!stats.isFile()) return undefined;
    if (stats.size > maxBytes) return { stats, isWhole: true };
    const buffer = Buffer.allocUnsafe(stats.size);
    const length = readSync(file, buffer);
    const isWhole = length === stats.size && isSameStamp(stats, fstatSync(file));
    return { stats, bytes: buffer.subarray(0, length), isWhole };
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
