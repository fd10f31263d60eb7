import type { Stats } from 'node:fs';
import { readPlain } from './disk.js';

const MAX_INDEX_BYTES = 2 ** 29;
/** Where the fields of an entry lie. See gitformat-index(5). */
const [CTIME, MTIME, INODE, MODE, SIZE, ID] = [0, 8, 20, 24, 36, 40];
const HAS_MORE_FLAGS = 0x4000;
/** The flags of an entry that is in conflict, or that git was told not to compare with the disk. */
const SPECIAL_FLAGS = 0xf000;
const NO_ENTRY = -1;

export type ObjectFormat = 'sha1' | 'sha256';

/** What a repository tracks. We read it ourselves, since git ignores fractions of a second and touches a split index. */
export interface GitIndex {
  readonly bytes: Buffer;
  readonly idLength: number;
  readonly writtenMs: number;
  /** For each folder, by its absolute path with a slash at the end, the place in `bytes` of each name's entry. */
  readonly folders: Map<string, Map<string, number>>;
}

/** Throws if the index is damaged. */
export function readIndex(gitFolder: string, top: string, format: ObjectFormat): GitIndex | undefined {
  const file = readPlain(`${gitFolder}/index`, MAX_INDEX_BYTES, 0);
  if (!file) return undefined;
  const { bytes = Buffer.alloc(0), stats } = file;
  const idLength = format === 'sha1' ? 20 : 32;
  const index: GitIndex = { bytes, idLength, writtenMs: stats.mtimeMs, folders: new Map() };
  const end = addEntries(index, bytes, top);
  if (bytes.toString('latin1', end, end + 4) === 'link') {
    const name = `sharedindex.${bytes.toString('hex', end + 8, end + 8 + idLength)}`;
    const shared = readPlain(`${gitFolder}/${name}`, MAX_INDEX_BYTES, 0)?.bytes;
    if (shared) addEntries(index, shared, top);
  }
  return index;
}

function addEntries(index: GitIndex, bytes: Buffer, top: string): number {
  const text = bytes.toString('latin1');
  const version = bytes.readUInt32BE(4);
  if (!text.startsWith('DIRC') || version < 2 || version > 4) throw new Error('Its format is unknown.');
  let [at, path, folder] = [12, '', ''];
  let names = namesIn(index, top, top);
  for (let left = bytes.readUInt32BE(8); left > 0; left--) {
    const flags = bytes.readUInt16BE(at + ID + index.idLength);
    let start = at + ID + index.idLength + (flags & HAS_MORE_FLAGS ? 4 : 2);
    let shared = '';
    if (version === 4) {
      // A path is stored as the count of bytes to drop from the one before, and what follows then.
      let dropped = bytes.readUInt8(start) & 0x7f;
      while (bytes.readUInt8(start++) & 0x80) dropped = (dropped + 1) * 0x80 + (bytes.readUInt8(start) & 0x7f);
      shared = path.slice(0, path.length - dropped);
    }
    const end = text.indexOf('\0', start);
    if (end < 0) throw new Error('It is cut short.');
    path = shared + text.slice(start, end);
    const nameStart = path.lastIndexOf('/') + 1;
    if (nameStart !== folder.length || !path.startsWith(folder)) {
      folder = path.slice(0, nameStart);
      names = namesIn(index, top + folder, top);
    }
    names.set(path.slice(nameStart), flags & SPECIAL_FLAGS || bytes !== index.bytes ? NO_ENTRY : at);
    if (bytes.readUInt32BE(at + MODE) === 0o160000) namesIn(index, `${top}${path}/`, top);
    at = version === 4 ? end + 1 : at + ((end - at + 8) & ~7);
  }
  return at;
}

function namesIn(index: GitIndex, folder: string, top: string): Map<string, number> {
  const known = index.folders.get(folder);
  if (known) return known;
  const names = new Map<string, number>();
  index.folders.set(folder, names);
  if (folder.length > top.length) namesIn(index, folder.slice(0, folder.lastIndexOf('/', folder.length - 2) + 1), top);
  return names;
}

export function idAt({ bytes, idLength }: GitIndex, at: number): string | undefined {
  return at === NO_ENTRY ? undefined : bytes.toString('hex', at + ID, at + ID + idLength);
}

/** Whether the file is as git saw it. One that is as new as the index may have changed again within the same tick. */
export function isClean({ bytes, writtenMs }: GitIndex, at: number, stats: Stats): boolean {
  if (at === NO_ENTRY || stats.ctimeMs >= writtenMs || stats.size === 0) return false;
  const timeAt = (field: number): number =>
    bytes.readUInt32BE(at + field) * 1000 + bytes.readUInt32BE(at + field + 4) / 1e6;
  return (
    Math.abs(timeAt(CTIME) - stats.ctimeMs) < 0.001 &&
    Math.abs(timeAt(MTIME) - stats.mtimeMs) < 0.001 &&
    bytes.readUInt32BE(at + SIZE) === stats.size &&
    bytes.readUInt32BE(at + INODE) === stats.ino % 2 ** 32
  );
}
