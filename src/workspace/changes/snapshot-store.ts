import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { writePrivateFiles } from '../../process/private-folder.js';
import type { ChangedFile } from '../../protocol/items.js';
import { findTrustedProgram } from '../../sandbox/trusted-programs.js';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { withSignal } from '../../support/deadline.js';
import { CodedError } from '../../support/errors.js';
import { parentsOf } from '../merge/folder.js';
import { type Base, readBase, writeBase } from './base-file.js';
import { byPath, compare, differ, findMovedIn, nameMisfits } from './compare.js';
import { Copies } from './copies.js';
import type { Contents, Delta, FileState } from './deltas.js';
import { listChanges, makePatch } from './describe.js';
import { asFolder, toBytes } from './disk.js';
import type { Entry } from './entries.js';
import { type Origin, scanCopy } from './origin.js';
import { PrivateGit } from './private-git.js';
import { Scan, type Snapshot, type Vouch } from './scan.js';
import { Scopes } from './scopes.js';

const MAX_COMPLAINTS = 10;

export interface StoreOptions {
  readonly folder: string;
  readonly writableRoots: readonly string[];
  readonly warn: Warn;
  /** A folder for the store that outlasts `close()`. The caller lets one process use it at a time, and removes it. */
  readonly home?: string;
}

/** Records a folder, and keeps the contents that it had. */
export class SnapshotStore implements Contents {
  static async open({ folder, writableRoots, warn, home }: StoreOptions): Promise<SnapshotStore> {
    const program = await findTrustedProgram('git', writableRoots);
    if (!program)
      throw new CodedError(
        'changes_untrackable',
        'Tracking changes needs git on PATH, outside the folders that the agent can write. Install git.',
      );
    const root = await realpath(folder);
    if (home !== undefined) {
      await mkdir(home, { recursive: true, mode: 0o700 });
      const git = new PrivateGit(program, await realpath(home));
      const base = await readBase(git.folder, root);
      const store = new SnapshotStore(root, git, warn, async () => {}, base);
      if (base) await store.#create();
      return store;
    }
    const own = resolve(await realpath(tmpdir()), `acp-host-changes-${crypto.randomUUID()}`);
    return new SnapshotStore(root, new PrivateGit(program, own), warn, writePrivateFiles(own, new Map()));
  }

  readonly #folder: string;
  readonly #root: string;
  readonly #git: PrivateGit;
  readonly #warn: Warn;
  readonly #remove: () => Promise<void>;
  readonly #scopes: Scopes;
  readonly #closing = new AbortController();
  readonly #complaints = new Set<string>();
  /** The snapshots that something will still be compared with. */
  readonly #starts = new Set<Snapshot>();
  #base: Snapshot | undefined;
  #latest: Snapshot | undefined;
  #copies: Copies | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(folder: string, git: PrivateGit, warn: Warn, remove: () => Promise<void>, base?: Base) {
    this.#base = base?.snapshot;
    this.#folder = folder;
    this.#root = asFolder(folder);
    this.#git = git;
    this.#warn = warn;
    this.#remove = remove;
    this.#scopes = new Scopes(git, (text) => this.#complaints.add(text), base?.format);
  }

  get keptBytes(): number {
    return this.#copies?.bytes ?? 0;
  }

  /** Records the folder. Returns the function that compares it with that, under the ignore rules of now. */
  begin(signal?: AbortSignal): Promise<(signal?: AbortSignal) => Promise<Delta[]>> {
    return this.#inTurn(signal, async (signal) => {
      const startMs = Date.now();
      const start = await this.#scan(undefined, signal);
      this.#starts.add(start);
      return (signal) =>
        this.#inTurn(signal, (signal) => this.#compare(start, signal, startMs)).finally(() =>
          this.#starts.delete(start),
        );
    });
  }

  /** Records the folder as the base, which a store that is opened later in the same `home` still has. */
  saveBase(signal?: AbortSignal, origin?: Origin): Promise<void> {
    return this.#inTurn(signal, async (signal) => {
      const snapshot = await (origin ? this.#scanCopyOf(origin, signal) : this.#scan(undefined, signal));
      await writeBase(this.#git.folder, { folder: this.#folder, format: this.#scopes.format, snapshot });
      this.#base = snapshot;
    });
  }

  /** Compares the folder with the base, under the ignore rules of the base. */
  sinceBase(signal?: AbortSignal): Promise<Delta[]> {
    return this.#inTurn(signal, (signal) => {
      if (!this.#base) throw new CodedError('changes_untrackable', 'The record of changes has no base.');
      return this.#compare(this.#base, signal);
    });
  }

  /** The patch is absent if it is too large, or needs content that was not kept. */
  describe(given: readonly Delta[], signal?: AbortSignal): Promise<{ changes: ChangedFile[]; patch?: string }> {
    const deltas = given.filter(({ before, after }) => differ(before, after)).sort(byPath);
    return this.#inTurn(signal, async (signal) => {
      const changes = listChanges(deltas);
      if (deltas.length === 0) return { changes, patch: '' };
      const patch = await makePatch(deltas, this.#kept, this.#git, signal).catch(ignore);
      signal.throwIfAborted();
      return typeof patch === 'string' ? { changes, patch } : { changes };
    });
  }

  async read({ id, isKept }: FileState): Promise<Buffer> {
    if (!isKept) throw new Error('The content was not kept.');
    return this.#kept.read(id);
  }

  /** The files of the base whose content was not kept. */
  *unkeptInBase(): Generator<[path: string, entry: Entry]> {
    for (const [folder, { files }] of this.#base ?? [])
      for (const [name, entry] of files) if (!entry.isKept) yield [folder.slice(this.#root.length) + name, entry];
  }

  /** The folders that the latest snapshot could not list, so that no delta tells of them. */
  get unlistedFolders(): string[] {
    const unlisted = [...(this.#latest ?? [])].filter(([, { isUnlisted }]) => isUnlisted);
    return unlisted.map(([folder]) => folder.slice(this.#root.length, -1));
  }

  /** Whether the latest snapshot has this file. The path is text, from the recorded folder. */
  has(path: string): boolean {
    const whole = this.#root + toBytes(path);
    const nameAt = whole.lastIndexOf('/') + 1;
    return this.#latest?.get(whole.slice(0, nameAt))?.files.has(whole.slice(nameAt)) ?? false;
  }

  /** Keeps content that a snapshot passed over, and returns its id. */
  keep(bytes: Buffer): string {
    const id = this.#kept.idOf(bytes);
    this.#kept.add(id, bytes);
    return id;
  }

  async merge(base: Buffer, ours: Buffer, theirs: Buffer): Promise<Buffer | undefined> {
    const sides = Object.entries({ ours, base, theirs });
    if (sides.some(([, bytes]) => bytes.includes(0))) return undefined;
    return this.#git.withScratch(async (scratch) => {
      for (const [name, bytes] of sides) await writeFile(join(scratch, name), bytes);
      try {
        const merged = await this.#git.run(['merge-file', '-p', ...sides.map(([name]) => join(scratch, name))]);
        return Buffer.from(merged, 'latin1');
      } catch (error) {
        // The exit code is the number of conflicts, up to 127.
        if (Number((error as { code?: unknown }).code ?? Number.NaN) <= 127) return undefined;
        throw error;
      }
    });
  }

  /**
   * Frees all other contents, except those that the base, the present snapshot or an unfinished comparison needs.
   * Resolves to the bytes that are kept for `states` alone.
   */
  keepOnly(states: Iterable<FileState>): Promise<number> {
    const past = new Set([...states].map(({ id }) => id));
    return this.#inTurn(undefined, async () => {
      const ids = new Set<string>();
      for (const snapshot of [this.#base, this.#latest, ...this.#starts])
        for (const { files } of snapshot?.values() ?? []) for (const { id } of files.values()) ids.add(id);
      await this.#copies?.keepOnly(ids, past);
      return this.#copies?.pastBytes ?? 0;
    });
  }

  async close(): Promise<void> {
    this.#closing.abort(new CodedError('changes_untrackable', 'The record of changes is closed.'));
    await this.#queue;
    await this.#remove();
  }

  get #kept(): Copies {
    if (!this.#copies) throw new Error('Nothing has been recorded.');
    return this.#copies;
  }

  #inTurn<T>(signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const result = this.#queue.then(() => withSignal({ signals: [signal, this.#closing.signal] }, work));
    this.#queue = result.catch(ignore);
    return result;
  }

  /** The ids are of the kind that the user's repository has, since `git apply` checks those of a binary file. */
  async #create(): Promise<void> {
    await this.#git.create(this.#scopes.format);
    this.#copies = await Copies.open(join(this.#git.folder, 'copies'), this.#scopes.format);
  }

  async #scanCopyOf(origin: Origin, signal: AbortSignal): Promise<Snapshot> {
    const outer = await this.#scopes.around(origin.folder, signal);
    if (!this.#copies) await this.#create();
    const common = { copies: this.#kept, scopes: this.#scopes, skipped: toBytes(this.#git.folder), signal };
    const scan = new Scan({
      ...common,
      previous: undefined,
      keepsRules: false,
      readsNothing: true,
      complain: ignore,
      seen: origin.seen,
    });
    const original = await scan.run(asFolder(origin.folder), outer);
    return scanCopy(this.#root, origin, original, this.#git, (vouch) => this.#scan(undefined, signal, vouch), signal);
  }

  /** With a `start`, it follows the rules of that. */
  async #scan(start: Snapshot | undefined, signal: AbortSignal, vouch?: Vouch): Promise<Snapshot> {
    const outer = start ? {} : await this.#scopes.around(this.#folder, signal);
    if (!this.#copies) await this.#create();
    const scan = new Scan({
      copies: this.#kept,
      scopes: this.#scopes,
      skipped: toBytes(this.#git.folder),
      previous: start ?? this.#latest,
      keepsRules: start !== undefined,
      vouch,
      signal,
      complain: (text) => this.#complaints.add(text),
    });
    this.#latest = await scan.run(this.#root, outer);
    const complaints = [...this.#complaints].slice(0, MAX_COMPLAINTS).join(' ');
    this.#complaints.clear();
    if (complaints) this.#warn('changes_incomplete', `The changes may not be exact: ${complaints}`);
    return this.#latest;
  }

  async #compare(start: Snapshot, signal: AbortSignal, startMs = 0): Promise<Delta[]> {
    const end = await this.#scan(start, signal);
    const found = compare(this.#root, start, end);
    const misfits = nameMisfits(this.#root, start, found);
    if (misfits)
      this.#warn(
        'patch_may_not_apply',
        `\`git apply\` may refuse the patch for ${misfits}: git filters or re-encodes the file, or only the case of its name changed. Copy such a file instead.`,
      );
    // From here on a delta needs nothing of the user's repository, which may be pruned at any time.
    const loans = found.flatMap(({ before }) => before ?? []);
    await this.#kept.fetch(loans, this.#git, signal);
    // A blob of another size was converted by a setting that has been taken away since.
    const stateOf = (
      { kind, mode, id, isKept, size, objects }: Entry,
      path: string,
      snapshot: Snapshot,
    ): FileState => ({
      folderModes: parentsOf(path).map((parent) => snapshot.get(`${this.#root}${parent}/`)?.mode),
      kind,
      mode,
      id,
      isKept: isKept && (objects === undefined || this.#kept.sizeOf(id) === size),
    });
    const movedIn = findMovedIn(found, startMs);
    return found.map(({ path, before, after }) => ({
      path,
      ...(before && { before: stateOf(before, path, start) }),
      ...(after && { after: stateOf(after, path, end) }),
      ...(movedIn.has(path) && { wasMovedIn: true }),
    }));
  }
}
