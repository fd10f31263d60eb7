import { createHash } from 'node:crypto';
import { closeSync, lstatSync, openSync, readdirSync, readlinkSync, readSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { codeOf } from '../support/errors.js';

/** How an installed file differs from its record. */
export interface AcpFileChange {
  /** Relative to the installation's directory. */
  readonly path: string;
  readonly change: 'modified' | 'missing' | 'added';
}

export const filesSchema = z.object({
  formatVersion: z.literal(1),
  files: z.array(z.object({ path: z.string(), content: z.string(), stamp: z.string() })),
});
export type FileRecord = z.output<typeof filesSchema>['files'][number];

const SLICE_MS = 10;

/**
 * Records and checks the files of one installation. A package has tens of thousands, and synchronous calls are
 * several times faster for those, so it makes them in short slices between which the event loop runs.
 */
export class InstalledFiles {
  readonly #root: string;
  readonly #signal: AbortSignal | undefined;
  readonly #buffer = Buffer.allocUnsafe(2 ** 20);
  #sliceEnd = 0;

  constructor(root: string, signal: AbortSignal | undefined) {
    this.#root = root;
    this.#signal = signal;
  }

  async record(counter: { addEntry(bytes: number): void }): Promise<FileRecord[]> {
    const files: FileRecord[] = [];
    for await (const path of this.#walk('.')) {
      const stats = lstatSync(join(this.#root, path));
      counter.addEntry(stats.isFile() ? stats.size : 0);
      if (!stats.isDirectory())
        files.push({ path, stamp: stampOf(stats), content: await this.#contentOf(path, stats) });
    }
    return files;
  }

  /** `quick` reads only the files whose stamp has changed. `full` reads them all, and looks for added ones. */
  async compare(files: readonly FileRecord[], depth: 'quick' | 'full'): Promise<AcpFileChange[]> {
    const changes: AcpFileChange[] = [];
    for (const { path, stamp, content } of files) {
      await this.#breathe();
      const stats = this.#stat(path);
      if (!stats) changes.push({ path, change: 'missing' });
      else if (depth === 'quick' && stampOf(stats) === stamp) continue;
      else if ((await this.#contentOf(path, stats)) !== content) changes.push({ path, change: 'modified' });
    }
    if (depth === 'quick' || !this.#stat('.')?.isDirectory()) return changes;

    const recorded = new Set(files.map(({ path }) => path));
    for await (const path of this.#walk('.')) {
      if (!recorded.has(path) && !this.#stat(path)?.isDirectory()) changes.push({ path, change: 'added' });
    }
    return changes;
  }

  async *#walk(folder: string): AsyncGenerator<string> {
    for (const entry of readdirSync(join(this.#root, folder), { withFileTypes: true })) {
      // Python writes these whenever it runs.
      if (entry.name === '__pycache__') continue;
      await this.#breathe();
      const path = posix.join(folder, entry.name);
      yield path;
      if (entry.isDirectory()) yield* this.#walk(path);
    }
  }

  #stat(path: string): Stats | undefined {
    try {
      return lstatSync(join(this.#root, path));
    } catch (error) {
      if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
      throw error;
    }
  }

  async #contentOf(path: string, stats: Stats): Promise<string> {
    const absolute = join(this.#root, path);
    if (stats.isSymbolicLink()) return `link:${readlinkSync(absolute)}`;
    if (!stats.isFile()) return 'other';

    const hash = createHash('sha256');
    const descriptor = openSync(absolute, 'r');
    try {
      for (let length = readSync(descriptor, this.#buffer); length > 0; length = readSync(descriptor, this.#buffer)) {
        hash.update(this.#buffer.subarray(0, length));
        await this.#breathe();
      }
    } finally {
      closeSync(descriptor);
    }
    return `${stats.mode & 0o100 ? 'program' : 'file'}:${hash.digest('hex')}`;
  }

  async #breathe(): Promise<void> {
    if (performance.now() < this.#sliceEnd) return;
    await setImmediate();
    this.#signal?.throwIfAborted();
    this.#sliceEnd = performance.now() + SLICE_MS;
  }
}

/** A fingerprint of a file's metadata. It includes `ctime`, which every write changes and no program can set back. */
function stampOf({ size, mode, ino, mtimeMs, ctimeMs }: Stats): string {
  return [size, mode, ino, mtimeMs, ctimeMs].join(' ');
}
