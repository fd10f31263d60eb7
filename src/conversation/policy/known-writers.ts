import { segmentsBelow } from '../../support/paths.js';

/** A file's change time comes from a clock that can be this far behind. */
export const FILE_CLOCK_TICK_MS = 10;
const MAX_REMEMBERED = 1000;

export interface Period {
  fromMs: number;
  /** Infinite while it lasts. */
  toMs: number;
}

export interface Writer extends Period {
  /** Absolute. With none, it may write anywhere. */
  paths: readonly string[];
}

/** The actions that account for changes on disk. A session and its delegates share a workspace, so they share these. */
export class KnownWriters {
  readonly #writers = new Set<Writer>();

  add(writer: Writer): void {
    this.#writers.add(writer);
    if (this.#writers.size <= MAX_REMEMBERED) return;
    const writers = [...this.#writers];
    this.#writers.delete(writers.find(({ toMs }) => Number.isFinite(toMs)) ?? (writers[0] as Writer));
  }

  explains(path: string, changedAtMs: number): boolean {
    // Writing a file can change the folders above it, and moving a folder concerns what is in it.
    const isRelated = (own: string) => own === path || segmentsBelow(path, own) || segmentsBelow(own, path);
    for (const writer of this.#writers)
      if (isDuring(writer, changedAtMs) && (writer.paths.length === 0 || writer.paths.some(isRelated))) return true;
    return false;
  }
}

/** The times of events are rounded down to a millisecond, and those of files are not. */
export function isDuring({ fromMs, toMs }: Period, timeMs: number): boolean {
  return fromMs <= timeMs && timeMs < toMs + 1;
}
