import { createHash } from 'node:crypto';
import { statSync, writeFileSync } from 'node:fs';
import { mkdir, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { ObjectFormat } from './git-index.js';
import type { PrivateGit } from './private-git.js';

const MAX_BATCH_BYTES = 64 * 2 ** 20;

/** Content that only a repository of the user's has. */
export interface Loan {
  readonly id: string;
  readonly size: number;
  readonly objects?: string;
}

/** The contents that we keep ourselves, each in a file that is named by the id that git would give it. */
export class Copies {
  readonly #folder: string;
  readonly #format: ObjectFormat;
  readonly #sizes = new Map<string, number>();
  #bytes = 0;
  #pastBytes = 0;

  static async open(folder: string, format: ObjectFormat): Promise<Copies> {
    const copies = new Copies(folder, format);
    await mkdir(folder, { recursive: true });
    for (const id of await readdir(folder)) copies.#note(id, statSync(join(folder, id)).size);
    return copies;
  }

  private constructor(folder: string, format: ObjectFormat) {
    this.#folder = folder;
    this.#format = format;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** The part of `bytes` that was kept only for earlier states, as of the last `keepOnly`. */
  get pastBytes(): number {
    return this.#pastBytes;
  }

  idOf(bytes: Buffer): string {
    return createHash(this.#format).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
  }

  sizeOf(id: string): number | undefined {
    return this.#sizes.get(id);
  }

  add(id: string, bytes: Buffer): void {
    // A copy of another size was cut short by a kill.
    if (this.#sizes.get(id) === bytes.length) return;
    writeFileSync(join(this.#folder, id), bytes, { mode: 0o600 });
    this.#note(id, bytes.length);
  }

  #note(id: string, size: number): void {
    this.#bytes += size - (this.#sizes.get(id) ?? 0);
    this.#sizes.set(id, size);
  }

  async read(id: string): Promise<Buffer> {
    const bytes = this.#sizes.has(id) ? await readFile(join(this.#folder, id)) : undefined;
    if (!bytes || this.idOf(bytes) !== id) throw new Error('The content was not kept, or is gone.');
    return bytes;
  }

  async keepOnly(present: ReadonlySet<string>, past: ReadonlySet<string>): Promise<void> {
    this.#pastBytes = 0;
    for (const [id, size] of this.#sizes) {
      if (present.has(id)) continue;
      if (past.has(id)) {
        this.#pastBytes += size;
        continue;
      }
      this.#sizes.delete(id);
      this.#bytes -= size;
      await rm(join(this.#folder, id), { force: true });
    }
  }

  /** Copies blobs out of the user's repositories. One that is gone, or is not what its id says, is left out. */
  async fetch(loans: readonly Loan[], git: PrivateGit, signal: AbortSignal | undefined): Promise<void> {
    const batches = new Map<string, { ids: string[]; bytes: number }>();
    const run = async (objects: string, ids: readonly string[]): Promise<void> => {
      const call = { env: { GIT_OBJECT_DIRECTORY: objects }, input: `${ids.join('\n')}\n`, signal };
      const output = await git.run(['cat-file', '--batch', '--buffer'], call).catch(() => '');
      signal?.throwIfAborted();
      const header = /(\w+) (?:missing|\w+ (\d+))\n/y;
      for (let found = header.exec(output); found; found = header.exec(output)) {
        const [, id, size] = found;
        if (size === undefined) continue;
        const bytes = Buffer.from(output.slice(header.lastIndex, header.lastIndex + Number(size)), 'latin1');
        if (this.idOf(bytes) === id) this.add(id, bytes);
        header.lastIndex += bytes.length + 1;
      }
    };
    for (const { id, size, objects } of loans) {
      if (objects === undefined || this.#sizes.get(id) === size) continue;
      const batch = batches.get(objects) ?? { ids: [], bytes: 0 };
      batches.set(objects, batch);
      batch.ids.push(id);
      batch.bytes += size;
      if (batch.bytes < MAX_BATCH_BYTES) continue;
      batches.delete(objects);
      await run(objects, batch.ids);
    }
    for (const [objects, { ids }] of batches) await run(objects, ids);
  }
}
