import {
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmdirSync,
  type Stats,
} from 'node:fs';
import { codeOf } from '../../support/errors.js';

const { O_RDONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
const NOT_THERE: readonly unknown[] = ['ENOENT', 'ENOTDIR', 'ELOOP'];

interface Creation {
  readonly createFolders?: boolean;
  /** The nearest comes first. */
  readonly folderModes?: readonly (number | undefined)[];
}

/**
 * A folder whose files are reached through no link. Paths below it have one character for each byte.
 * On Linux that holds even if a program swaps a folder for a link meanwhile, since each step starts from an open folder.
 */
export class Folder {
  readonly #root: string;

  constructor(root: string) {
    this.#root = Buffer.from(root).toString('latin1');
  }

  /** Calls `use` with a name for `path` that is good only during the call. Throws if a folder on the way is missing or a link. */
  at<Result>(
    path: string,
    use: (place: Buffer) => Result,
    { createFolders = false, folderModes = [] }: Creation = {},
  ): Result {
    const names = path.split('/');
    const opened: number[] = [];
    let place = this.#root;
    try {
      for (const [depth, name] of names.entries()) {
        if (createFolders && !lstatSync(bytesOf(place), { throwIfNoEntry: false }))
          makeFolder(place, opened.at(-1), folderModes[names.length - 1 - depth]);
        opened.push(openSync(bytesOf(place), O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
        place = `${process.platform === 'linux' ? `/proc/self/fd/${opened.at(-1)}` : place}/${name}`;
      }
      return use(bytesOf(place));
    } finally {
      for (const descriptor of opened) closeSync(descriptor);
    }
  }

  /** Nothing if the path is missing, or lies behind a file or a link. */
  stat(path: string): Stats | undefined {
    try {
      return this.at(path, (place) => lstatSync(place));
    } catch (error) {
      if (NOT_THERE.includes(codeOf(error))) return undefined;
      throw error;
    }
  }

  /** A file's bytes, or a link's target. */
  read(path: string, stats: Stats): Buffer {
    return this.at(path, (place) => {
      if (stats.isSymbolicLink()) return readlinkSync(place, 'buffer');
      const descriptor = openSync(place, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
      try {
        return fstatSync(descriptor).isFile() ? readFileSync(descriptor) : Buffer.alloc(0);
      } finally {
        closeSync(descriptor);
      }
    });
  }

  /** Everything below a folder that is not a folder itself. */
  *filesIn(path: string): Generator<string> {
    for (const entry of this.#list(path)) {
      if (entry.isDirectory()) yield* this.filesIn(`${path}/${entry.name}`);
      else yield `${path}/${entry.name}`;
    }
  }

  /** Throws if it holds anything but more folders. */
  removeEmptyTree(path: string): void {
    for (const entry of this.#list(path)) if (entry.isDirectory()) this.removeEmptyTree(`${path}/${entry.name}`);
    this.at(path, (place) => rmdirSync(place));
  }

  /** Git does the same, and an empty folder is no part of a snapshot. */
  removeEmptyParents(path: string): void {
    try {
      for (const parent of parentsOf(path)) if (this.stat(parent)) this.at(parent, (place) => rmdirSync(place));
    } catch {
      // The folder holds something else.
    }
  }

  #list(path: string): Dirent[] {
    return this.at(`${path}/.`, (place) => readdirSync(place, { withFileTypes: true, encoding: 'latin1' }));
  }
}

/** The nearest comes first. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index)).reverse();
}

/** Tells one version of a file from another, and stays the same when the file is moved. */
export function versionOf(stats: Stats | undefined): string | undefined {
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

/** A host that is root gives the folder to the owner of the one above it, which is open as `parent`. */
function makeFolder(place: string, parent: number | undefined, mode = 0o777): void {
  // Its owner must be able to fill it.
  mkdirSync(bytesOf(place), mode | 0o700);
  if (parent === undefined || process.getuid?.() !== 0) return;
  const { uid, gid } = fstatSync(parent);
  lchownSync(bytesOf(place), uid, gid);
}

function bytesOf(path: string): Buffer {
  return Buffer.from(path, 'latin1');
}
