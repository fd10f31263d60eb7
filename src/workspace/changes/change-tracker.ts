import type { ChangedFile } from '../../protocol/items.js';
import type { Warn } from '../../support/codes.js';
import { CodedError, messageOf } from '../../support/errors.js';
import { SnapshotStore, type StoreOptions } from './snapshot-store.js';

export interface Changes {
  readonly changes?: readonly ChangedFile[];
  readonly patch?: string;
}

/** Finds what changes in a workspace during a turn, whoever changes it. It measures one turn at a time. */
export class ChangeTracker {
  readonly #options: StoreOptions;
  #store: SnapshotStore | undefined;
  #latest: Promise<(() => Promise<Changes>) | undefined> = Promise.resolve(undefined);

  constructor(folder: string, writableRoots: readonly string[], warn: Warn) {
    this.#options = { folder, writableRoots, warn };
  }

  /** Records the workspace. Returns the function that compares it with that, which never rejects. */
  begin(signal: AbortSignal): Promise<() => Promise<Changes>> {
    const begun = this.#begin(signal);
    this.#latest = begun.catch(() => undefined);
    return begun;
  }

  /** A turn that has not been read to its end still gets its changes. */
  async close(): Promise<void> {
    await (await this.#latest)?.();
    await this.#store?.close();
  }

  async #begin(signal: AbortSignal): Promise<() => Promise<Changes>> {
    try {
      this.#store ??= await SnapshotStore.open(this.#options);
      const store = this.#store;
      await store.keepOnly([]);
      const end = await store.begin(signal);
      let finished: Promise<Changes> | undefined;
      return () => {
        finished ??= end()
          .then((deltas) => store.describe(deltas))
          .then((found) => {
            if (found.patch === undefined)
              this.#options.warn(
                'patch_omitted',
                'The patch is left out: it, or a file in it, is too large or cannot be text. The list of changes is whole.',
              );
            return found;
          })
          .catch((error: unknown) => {
            this.#options.warn('changes_incomplete', `The changes of this turn are unknown: ${messageOf(error)}`);
            return {};
          });
        return finished;
      };
    } catch (error) {
      if (signal.aborted || error instanceof CodedError) throw error;
      throw new CodedError('changes_untrackable', `The workspace could not be recorded: ${messageOf(error)}`, {
        cause: error,
      });
    }
  }
}
