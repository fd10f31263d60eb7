import { quote } from '../../support/text.js';

const MAX_NAMED = 10;

/** One file or link, as a snapshot saw it. */
export interface FileState {
  readonly kind: 'file' | 'link';
  /** All the permission bits. A link's mean nothing. */
  readonly mode: number;
  /** Equal for equal content. For a file that was too large to read, it stands for the file's size and times. */
  readonly id: string;
  /** False if the content was not kept, so that it cannot be brought back. */
  readonly isKept: boolean;
  /** The modes of the folders above it, the nearest first. A folder that must be made again gets its own. */
  readonly folderModes?: readonly (number | undefined)[];
}

/** How one path differs between two snapshots. A side is absent where there was no file or link. */
export interface Delta {
  /** From the workspace's folder, with one character for each byte, since a file's name need not be UTF-8. */
  readonly path: string;
  readonly before?: FileState;
  readonly after?: FileState;
  /** The file is not new: it came from a place that was not recorded, such as an ignored one. */
  readonly wasMovedIn?: true;
}

/** What undo and apply need of the store that the deltas came from. */
export interface Contents {
  /** A file's bytes, or a link's target. It rejects if they were not kept, or are gone. */
  read(state: FileState): Promise<Buffer>;
  /** Merges two edits of one text file. Resolves to nothing if they conflict, or the file is not text. */
  merge(base: Buffer, ours: Buffer, theirs: Buffer): Promise<Buffer | undefined>;
}

export function nameFiles(deltas: readonly Delta[]): string {
  const names = deltas.slice(0, MAX_NAMED).map(({ path }) => quote(Buffer.from(path, 'latin1').toString()));
  return names.join(', ') + (deltas.length > MAX_NAMED ? ` and ${deltas.length - MAX_NAMED} more` : '');
}
