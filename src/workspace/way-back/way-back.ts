import { realpath, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { acquireFileLock } from '../../process/file-lock.js';
import { look, realOf } from '../../sandbox/files/trace-path.js';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { CodedError, invalidOptions } from '../../support/errors.js';
import { oneAtATime } from '../../support/one-at-a-time.js';
import { parseOptions } from '../../support/options.js';
import { quote } from '../../support/text.js';
import type { Delta } from '../changes/deltas.js';
import { listChanges } from '../changes/describe.js';
import { type SeenFiles, toText } from '../changes/disk.js';
import { SnapshotStore } from '../changes/snapshot-store.js';
import { refusalOf, WorkspaceError, writeFailure } from '../errors.js';
import type { WorkspaceDiff } from '../history.js';
import { compose, isSameState, reverse } from '../merge/compose.js';
import { mergeInto } from '../merge/merge.js';
import { recoverMerges } from '../merge/transaction.js';
import { folded } from '../protected-paths.js';
import { commitToBranch } from './commit.js';
import { readLargeFiles, stampOriginals, withLargeIds } from './large-files.js';
import { type Ledger, readLedger } from './ledger.js';
import {
  type ApplyOptions,
  type ApplyResult,
  applyOptionsSchema,
  type CommitOptions,
  type CommitResult,
  commitOptionsSchema,
} from './options.js';
import { assertUnprotected, isAmong } from './protection.js';
import { withRelativeLinks } from './relative-links.js';
import { UserRepository } from './user-repository.js';

/** What the way back needs of a private copy. */
export interface CopyLayout {
  readonly project: string;
  /** The copy of `project`. */
  readonly path: string;
  /** The copy's own folder, in the folder of all copies. */
  readonly folder: string;
  /** A time before the first file was copied. */
  readonly createdAt: string;
  readonly protectedNames: readonly string[];
}

export interface WayBackOptions {
  readonly writableRoots: readonly string[];
  readonly warn: Warn;
  readonly signal?: AbortSignal;
}

const LEDGER = 'ledger.json';
/** Leaves out setuid and setgid. */
const PLAIN_MODES = 0o777;

/** Brings the work in a private copy back to the project. The caller holds the copy, so that one process does at a time. */
export class WayBack {
  /** Records the base. Nothing may have changed the copy yet. */
  static async start(copy: CopyLayout, options: WayBackOptions, seen?: SeenFiles): Promise<WayBack> {
    const way = await WayBack.#create(copy, options);
    try {
      const copiedAtMs = Math.min(Date.parse(copy.createdAt), (await stat(copy.folder)).birthtimeMs || Infinity);
      await way.#store.saveBase(options.signal, { folder: copy.project, copiedAtMs, seen });
      const originals = stampOriginals(copy.project, way.#store, copiedAtMs);
      await way.#save({ version: 1, originals, applied: [], committed: [], largeIds: {} });
      return way;
    } catch (error) {
      await way.close();
      throw options.signal?.aborted ? error : writeFailure(error);
    }
  }

  /** Also rolls back an apply that was cut short: the copy's into the project, or a delegate's into the copy. */
  static async open(copy: CopyLayout, options: WayBackOptions): Promise<WayBack> {
    await withFolders(dirname(copy.folder), [copy.project, copy.path], async () => {}, options.signal);
    return WayBack.#create(copy, options);
  }

  static async #create(copy: CopyLayout, options: WayBackOptions): Promise<WayBack> {
    const writableRoots = [...options.writableRoots, copy.project, copy.path];
    // `git apply` plays no part in the way back.
    const warn: Warn = (code, ...rest) => (code === 'patch_may_not_apply' ? undefined : options.warn(code, ...rest));
    const store = await SnapshotStore.open({ folder: copy.path, writableRoots, warn, home: join(copy.folder, 'base') });
    return new WayBack(copy, store, writableRoots);
  }

  readonly #copy: CopyLayout;
  readonly #store: SnapshotStore;
  readonly #writableRoots: readonly string[];
  readonly #inOrder = oneAtATime();

  private constructor(copy: CopyLayout, store: SnapshotStore, writableRoots: readonly string[]) {
    this.#copy = copy;
    this.#store = store;
    this.#writableRoots = writableRoots;
  }

  /** Whether a change is neither applied nor committed. True in any doubt. */
  hasPendingChanges(): Promise<boolean> {
    return this.#inOrder(async () => {
      const { ledger, pending } = await this.#survey();
      const committed = new Map(ledger.committed.map((delta) => [delta.path, delta]));
      const isCommitted = ({ path, after }: Delta): boolean =>
        committed.has(path) && isSameState(committed.get(path)?.after, after);
      return !pending.every(isCommitted) || this.#store.unlistedFolders.length > 0;
    }).catch(() => true);
  }

  /** Whether the latest look at the copy took this file in. It passes over ignored ones. */
  readonly isRecorded = (path: string): boolean => this.#store.has(path);

  /** What is not yet applied. */
  diff(): Promise<WorkspaceDiff> {
    return this.#inOrder(async () => this.#store.describe((await this.#survey()).pending));
  }

  async apply(options: ApplyOptions = {}): Promise<ApplyResult> {
    const selection = parseOptions(applyOptionsSchema, options, 'apply options');
    const { project, folder } = this.#copy;
    return this.#write(async (journals) => {
      const { ledger, pending } = await this.#survey();
      const deltas = await this.#select(pending, selection, ledger);
      if (deltas.length === 0) return { changes: [] };
      const text = JSON.stringify({ ...ledger, applied: compose([ledger.applied, deltas]) });
      const journaling = { folder: journals, receipt: { path: join(folder, LEDGER), text } };
      const made = await mergeInto(project, deltas, this.#store, { journaling, modeMask: PLAIN_MODES });
      return { changes: listChanges(compose([made])) };
    });
  }

  /** The commit has all of the agent's work, whether or not it was applied or committed before. */
  async commit(options: CommitOptions): Promise<CommitResult> {
    const { branch, message, ...selection } = parseOptions(commitOptionsSchema, options, 'commit options');
    return this.#write(async () => {
      const repository = await UserRepository.open(this.#copy.project, this.#writableRoots, this.#copy.folder);
      await repository.assertNewBranch(branch);
      const { ledger, all, pending } = await this.#survey();
      const commit = async (wanted: readonly Delta[]): Promise<CommitResult> => {
        const deltas = await this.#select(wanted, selection, ledger);
        const request = { branch, message, deltas, contents: this.#store, copy: this.#copy };
        const { id, taken, made } = await commitToBranch(repository, request);
        // The branch stands. Without this note the copy is merely kept for longer.
        await this.#save({ ...ledger, committed: taken }).catch(ignore);
        return { branch, commit: id, changes: listChanges(made), warnings: await repository.warnings() };
      };
      return commit(all).catch((error: unknown) => {
        if (!(error instanceof WorkspaceError) || error.code !== 'workspace_conflict' || ledger.applied.length === 0)
          throw error;
        // HEAD may have what was applied earlier. Those files then need only what has changed since.
        const conflicts = new Set(error.paths);
        const isInConflict = ({ path }: Delta): boolean => conflicts.has(toText(path));
        const rest = pending.filter(isInConflict);
        if (rest.length < conflicts.size) throw error;
        return commit(compose([all.filter((delta) => !isInConflict(delta)), rest]));
      });
    });
  }

  close(): Promise<void> {
    return this.#inOrder(() => this.#store.close());
  }

  #write<Result>(job: (journals: string) => Promise<Result>): Promise<Result> {
    const { folder, project } = this.#copy;
    return this.#inOrder(() => withFolders(dirname(folder), [project], job)).catch((error: unknown) => {
      throw writeFailure(error);
    });
  }

  #save(ledger: Ledger): Promise<void> {
    return writeFileAtomic(join(this.#copy.folder, LEDGER), JSON.stringify(ledger), { mode: 0o600 });
  }

  /** `all` leads from the base to the copy as it is, and `pending` from what was applied. */
  async #survey(): Promise<{ ledger: Ledger; all: Delta[]; pending: Delta[] }> {
    const { path, folder } = this.#copy;
    const ledger = await readLedger(join(folder, LEDGER));
    const found = await this.#store.sinceBase();
    // A copy that has gone, or become a link, would look as if the agent had deleted every file.
    if ((await realpath(`${path}/`).catch(ignore)) !== join(realOf(folder), relative(folder, path)))
      throw new CodedError('changes_untrackable', `The copy in ${quote(path, 1000)} is gone.`);
    const outsideGit = found.filter((delta) => !folded(toText(delta.path)).split('/').includes('.git'));
    const portable = await withRelativeLinks(outsideGit, this.#copy, this.#store);
    const all = compose([withLargeIds(portable, ledger).map(withPlainModes)]);
    return { ledger, all, pending: compose([reverse(ledger.applied), all]) };
  }

  async #select(
    deltas: readonly Delta[],
    { allow, exclude }: Required<ApplyOptions>,
    ledger: Ledger,
  ): Promise<Delta[]> {
    const unlisted = this.#store.unlistedFolders.filter((path) => !isAmong(exclude, { path }));
    const remedy = 'Make them readable, or name them in `exclude`.';
    if (unlisted.length > 0)
      throw refusalOf('workspace_content_missing', 'These folders of the copy cannot be listed', unlisted, remedy);
    // A mistyped path would let through the very change that it was meant to hold back.
    const isUnknown = (path: string): boolean =>
      !deltas.some((delta) => isAmong([path], delta)) && !look(join(this.#copy.path, path));
    const unknown = exclude.find(isUnknown);
    if (unknown) throw invalidOptions(`exclude names ${quote(unknown)}, which is not in the copy. Correct the path.`);
    const wanted = deltas.filter((delta) => !isAmong(exclude, delta));
    readLargeFiles(wanted, this.#copy, this.#store, ledger);
    const chosen = withLargeIds(wanted, ledger);
    await assertUnprotected(
      chosen.filter((delta) => !isAmong(allow, delta)),
      this.#copy,
      this.#store,
    );
    return chosen;
  }
}

/** Rolls back any apply into the project that was cut short. `copies` is the folder of all copies. */
export function recoverProject(copies: string, project: string, signal?: AbortSignal): Promise<void> {
  return withFolders(copies, [project], async () => {}, signal);
}

/** All copies share the lock and the journals, since projects can be nested, and a journal must outlast its copy. */
async function withFolders<Result>(
  copies: string,
  folders: readonly string[],
  job: (journals: string) => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  const shared = join(dirname(copies), 'applying');
  const release = await acquireFileLock(join(shared, 'lock'), { signal });
  try {
    for (const folder of folders) await recoverMerges(join(shared, 'journals'), realOf(folder));
    return await job(join(shared, 'journals'));
  } finally {
    await release();
  }
}

function withPlainModes({ path, before, after }: Delta): Delta {
  return {
    path,
    before: before && { ...before, mode: before.mode & PLAIN_MODES },
    after: after && { ...after, mode: after.mode & PLAIN_MODES },
  };
}
