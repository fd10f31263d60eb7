import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { ignore } from '../support/cleanup.js';
import { settlesWithin, untilAborted, withSignal } from '../support/deadline.js';
import { CodedError, messageOf } from '../support/errors.js';
import { oneAtATime } from '../support/one-at-a-time.js';
import { segmentsBelow } from '../support/paths.js';
import type { Delta } from './changes/deltas.js';
import type { SnapshotStore, StoreOptions } from './changes/snapshot-store.js';
import { readHead } from './git-head.js';

const MAX_OPTIONAL_WAIT_MS = 2000;
const MAX_OPTIONAL_RECORDING_MS = 60_000;

export interface RecordedTurn {
  readonly deltas: readonly Delta[];
  readonly movedHead: boolean;
}

/** Compares the folder with how it was when the turn began. */
export type EndRecording = (signal: AbortSignal) => Promise<RecordedTurn>;

/** Owns a session's store. It opens it at the first use, and gives it one job at a time. */
export class TurnRecorder {
  readonly #options: StoreOptions;
  readonly #inOrder = oneAtATime();
  readonly #closed = new AbortController();
  #store: Promise<SnapshotStore> | undefined;
  /** Why optional tracking has been given up. */
  obstacle: CodedError | undefined;

  constructor(options: StoreOptions) {
    this.#options = options;
  }

  use<Result>(job: (store: SnapshotStore) => Promise<Result>): Promise<Result> {
    return this.#inOrder(async () => job(await this.#open()));
  }

  async begin(signal: AbortSignal): Promise<EndRecording> {
    const { folder } = this.#options;
    try {
      const begun = this.use((store) =>
        withSignal({ signals: [signal, this.#closed.signal] }, (own) => store.begin(own)),
      );
      const end = await untilAborted(begun, signal);
      const head = await readHead(folder);
      return async (stop) => ({
        deltas: await this.use(() => end(stop)),
        movedHead: head !== (await readHead(folder)),
      });
    } catch (error) {
      if (signal.aborted) throw signal.reason;
      throw error instanceof CodedError
        ? error
        : untrackable(`The workspace could not be recorded: ${messageOf(error)}`, error);
    }
  }

  /** Gives nothing if the folder cannot be recorded, or not soon. A slow recording goes on, to make the next one quick. */
  async beginIfQuick(signal?: AbortSignal): Promise<EndRecording | undefined> {
    if (holdsHome(this.#options.folder))
      this.obstacle ??= untrackable("It would copy your whole home folder. Work in a project's folder.");
    if (this.obstacle) return undefined;
    const timeout = {
      ms: MAX_OPTIONAL_RECORDING_MS,
      error: () => untrackable('This folder is too large to record in a minute.'),
    };
    const begun = withSignal({ timeout }, (own) => this.begin(own)).catch((error: CodedError) => {
      this.obstacle ??= error;
      return undefined;
    });
    const isQuick = await untilAborted(settlesWithin(begun, MAX_OPTIONAL_WAIT_MS), signal).catch(() => false);
    if (isQuick) return begun;
    void begun.then(abandon);
    signal?.throwIfAborted();
    return undefined;
  }

  close(): Promise<void> {
    this.#closed.abort();
    return this.#inOrder(async () => (await this.#store?.catch(ignore))?.close());
  }

  async #open(): Promise<SnapshotStore> {
    if (this.#closed.signal.aborted) throw new CodedError('session_closed', 'The session is closed.');
    this.#store ??= import('./changes/snapshot-store.js').then(({ SnapshotStore }) =>
      SnapshotStore.open(this.#options),
    );
    try {
      return await this.#store;
    } catch (error) {
      this.#store = undefined;
      throw error;
    }
  }
}

/** Frees a recording that nothing will be compared with. */
export function abandon(end: EndRecording | undefined): void {
  end?.(AbortSignal.abort()).catch(ignore);
}

function untrackable(message: string, cause?: unknown): CodedError {
  return new CodedError('changes_untrackable', message, { cause });
}

function holdsHome(folder: string): boolean {
  const home = existsSync(homedir()) ? realpathSync(homedir()) : homedir();
  return folder === home || segmentsBelow(folder, home) !== undefined;
}
