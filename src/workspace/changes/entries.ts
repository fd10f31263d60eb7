import { readlinkSync, realpathSync, type Stats } from 'node:fs';
import { quote } from '../../support/text.js';
import type { Copies, Loan } from './copies.js';
import type { FileState } from './deltas.js';
import { isMissing, isSettled, onDisk, type Reading, readPlain, type Stamp, toText } from './disk.js';

export const MAX_FILE_BYTES = 16 * 2 ** 20;
const MAX_KEPT_BYTES = 2 * 2 ** 30;
/** Files over this size share an allowance in each snapshot, so that bulk data costs little time and room. */
const BULK_FILE_BYTES = 2 ** 20;
const MAX_BULK_BYTES = 256 * 2 ** 20;
const READ_ATTEMPTS = 3;

/** A file or link in a snapshot. */
export interface Entry extends FileState, Stamp, Loan {
  /** Whether an equal stamp proves that the content is still the same. */
  readonly isSettled: boolean;
  /** When the file was made, which a move does not change. 0 if that is unknown, or if it has other names too. */
  readonly bornMs: number;
}

/** Without an `id`, the content is not kept, and the entry goes by its size and times. */
export function entryOf(stats: Stats, isSettled: boolean, id?: string, objects?: string): Entry {
  const { size, mtimeMs, ctimeMs, ino } = stats;
  const isLink = stats.isSymbolicLink();
  return {
    kind: isLink ? 'link' : 'file',
    mode: isLink ? 0o777 : stats.mode & 0o7777,
    id: id ?? `${size}-${mtimeMs}-${ctimeMs}-${ino}`,
    isKept: id !== undefined,
    size,
    mtimeMs,
    ctimeMs,
    ino,
    isSettled,
    bornMs: stats.nlink === 1 ? stats.birthtimeMs : 0,
    objects,
  };
}

/** A file whose content is not known yet. */
export interface Unread {
  readonly path: string;
  readonly stats: Stats;
  /** The blob that a repository has for it. It needs no copy if the bytes turn out to be the same. */
  readonly offer?: Omit<Loan, 'size'>;
  /** It was kept before, so it does not count as new bulk. */
  readonly wasKept: boolean;
}

/** Reads the files of one snapshot, and copies them while there is room. */
export class EntryReader {
  readonly #copies: Copies;
  readonly #complain: (text: string) => void;
  #bulkBytes = 0;

  constructor(copies: Copies, complain: (text: string) => void) {
    this.#copies = copies;
    this.#complain = complain;
  }

  /** Returns nothing if the file has gone. */
  read({ path, stats, offer, wasKept }: Unread): Entry | undefined {
    if (!wasKept && !this.#takeRoom(stats.size)) return entryOf(stats, true);
    const nowMs = Date.now();
    let reading: Reading | undefined;
    try {
      reading = stats.isSymbolicLink() ? readLink(path, stats) : readFile(path);
    } catch (error) {
      if (isMissing(error)) return undefined;
      this.#complain(`${quote(toText(path))} cannot be read, so it goes by its size and times.`);
      return entryOf(stats, true);
    }
    if (!reading?.bytes) return reading && entryOf(reading.stats, true);
    if (!reading.isWhole) this.#complain(`${quote(toText(path))} is unsettled: it kept changing while it was read.`);
    const id = this.#copies.idOf(reading.bytes);
    const objects = offer?.id === id ? offer.objects : undefined;
    if (objects === undefined) this.#copies.add(id, reading.bytes);
    return entryOf(reading.stats, reading.isWhole && isSettled(reading.stats, nowMs), id, objects);
  }

  #takeRoom(size: number): boolean {
    if (size > MAX_FILE_BYTES) return false;
    // Earlier states have a cap of their own, and must not take the room of the present ones.
    const total = this.#copies.bytes - this.#copies.pastBytes + size;
    if (size <= BULK_FILE_BYTES) return total <= MAX_KEPT_BYTES;
    this.#bulkBytes += size;
    return this.#bulkBytes <= MAX_BULK_BYTES && total <= MAX_KEPT_BYTES / 2;
  }
}

function readLink(path: string, stats: Stats): Reading {
  return { stats, bytes: readlinkSync(onDisk(path), 'buffer'), isWhole: true };
}

function readFile(path: string): Reading | undefined {
  let reading = readPlain(path, MAX_FILE_BYTES);
  for (let attempt = 1; attempt < READ_ATTEMPTS && reading?.isWhole === false; attempt++)
    reading = readPlain(path, MAX_FILE_BYTES);
  // A link may have taken the place of a folder above it since that was listed.
  return realpathSync.native(onDisk(path), 'latin1') === path ? reading : undefined;
}
