import { mkdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { recoverProject } from '../way-back/way-back.js';
import { type CopyOrder, copyFailed, makeCopy } from './make-copy.js';
import type { WorkspaceSnapshot } from './options.js';
import { holdFolder, type PrivateCopy, type Release, removeFolder } from './private-copy.js';
import { newCopyId, type Store } from './store.js';

/** A copy in which nobody works. Its record is never saved, so it is not listed, and is cleared away after a kill. */
export class Snapshot implements WorkspaceSnapshot {
  static async take(store: Store, order: CopyOrder): Promise<Snapshot> {
    const folder = join(store.path, newCopyId());
    let release: Release | undefined;
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      release = await holdFolder(folder);
      // The file system's clock can be behind ours.
      const startMs = Math.min(Date.now(), (await stat(folder)).birthtimeMs || Infinity);
      await recoverProject(store.path, order.project, order.signal);
      const { copy } = await makeCopy(folder, { ...order, createdAt: new Date(startMs).toISOString() });
      return new Snapshot(store, copy, release);
    } catch (error) {
      await removeFolder(folder).catch(ignore);
      await release?.();
      throw order.signal?.aborted ? error : copyFailed(error, store.path);
    }
  }

  readonly project: string;
  readonly store: Store;
  readonly copy: PrivateCopy;
  readonly #release: Release;
  #discarded: Promise<void> | undefined;

  private constructor(store: Store, copy: PrivateCopy, release: Release) {
    this.project = copy.project;
    this.store = store;
    this.copy = copy;
    this.#release = release;
  }

  discard(): Promise<void> {
    this.#discarded ??= this.copy.remove().finally(this.#release);
    return this.#discarded;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.discard();
  }
}
