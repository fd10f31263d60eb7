import { lstatSync, readdirSync, Stats } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { CodedError } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { Copies } from './copies.js';
import { isMissing, isSameStamp, isSettled, onDisk, type SeenFiles, type Stamp, stampOf, toText } from './disk.js';
import { type Entry, EntryReader, entryOf, MAX_FILE_BYTES, type Unread } from './entries.js';
import { idAt, isClean } from './git-index.js';
import { matches } from './patterns.js';
import { IGNORE_FILE, type Scope, type Scopes } from './scopes.js';

const MAX_FILES = 500_000;
/** File calls that block are several times cheaper than the others, so we use them and pause this often. */
const SLICE_MS = 10;
const FILES_PER_CLOCK_CHECK = 256;

export interface FolderRecord {
  /** Present if an equal stamp proves that the names are still the same. */
  readonly stamp: Stamp | undefined;
  readonly names: readonly string[];
  readonly mode?: number;
  /** Nothing is known of what is in it. */
  readonly isUnlisted?: boolean;
  readonly scope: Scope;
  readonly files: Map<string, Entry>;
}

/** Plain data. The keys are absolute paths with a slash at the end. */
export type Snapshot = ReadonlyMap<string, FolderRecord>;

/** Gives the entry of a file in the copy, if its content is known without reading it. */
export type Vouch = (folder: string, name: string, stats: Stats) => Entry | undefined;

export interface ScanOptions {
  readonly copies: Copies;
  readonly scopes: Scopes;
  /** The store's own folder, which may lie in the workspace. */
  readonly skipped: string;
  /** What has the same stamp as there is not read again. */
  readonly previous: Snapshot | undefined;
  /** Whether to follow the rules of `previous`, and not those on disk. */
  readonly keepsRules: boolean;
  /** Leaves out the files that would have to be read. */
  readonly readsNothing?: boolean;
  /** Takes the place of the folder's own repositories as the source of blobs. */
  readonly vouch?: Vouch;
  /** These are taken as they are given, and not looked at on disk. */
  readonly seen?: SeenFiles;
  readonly signal: AbortSignal | undefined;
  complain(text: string): void;
}

interface Visit {
  readonly folder: string;
  readonly stats: Stats;
  readonly outer: Scope;
  /** In an ignored folder, only what the repository tracks counts. */
  readonly isIgnored: boolean;
}

/** Takes one snapshot. */
export class Scan {
  readonly #options: ScanOptions;
  readonly #snapshot = new Map<string, FolderRecord>();
  readonly #visits: Visit[] = [];
  readonly #unread: (Unread & { readonly name: string; readonly files: Map<string, Entry> })[] = [];
  readonly #startMs = Date.now();
  #pauseAt = performance.now() + SLICE_MS;
  #fileCount = 0;
  /** The ignore files of `previous`, by inode. */
  #earlierRules: Map<number, Entry> | undefined;

  constructor(options: ScanOptions) {
    this.#options = options;
  }

  async run(root: string, outer: Scope): Promise<Snapshot> {
    this.#options.signal?.throwIfAborted();
    const stats = this.#look(root);
    if (stats) this.#visits.push({ folder: root, stats, outer, isIgnored: false });
    for (let visit = this.#visits.pop(); visit; visit = this.#visits.pop()) await this.#visit(visit);

    if (this.#options.readsNothing) return this.#snapshot;
    const reader = new EntryReader(this.#options.copies, this.#options.complain);
    for (const file of this.#unread.sort((one, other) => one.stats.size - other.stats.size)) {
      if (performance.now() > this.#pauseAt) await this.#pause();
      const entry = reader.read(file);
      if (entry) file.files.set(file.name, entry);
    }
    return this.#snapshot;
  }

  async #visit({ folder, stats, outer, isIgnored }: Visit): Promise<void> {
    const { previous, keepsRules, scopes, signal, skipped } = this.#options;
    const before = previous?.get(folder);
    const names = before?.stamp && isSameStamp(before.stamp, stats) ? before.names : this.#list(folder);
    if (!names) {
      const scope = keepsRules ? (before?.scope ?? outer) : outer;
      return void this.#snapshot.set(folder, {
        stamp: undefined,
        names: [],
        isUnlisted: true,
        scope,
        files: new Map(),
      });
    }
    const isTop = (keepsRules ? before?.names : names)?.includes('.git') ?? false;
    const scope = keepsRules
      ? (before?.scope ?? (this.#hasMovedRules(folder, names) ? scopes.within(outer, folder, [IGNORE_FILE]) : outer))
      : scopes.within(isTop ? await scopes.atTop(folder, signal) : outer, folder, names);
    const hidesAll = isIgnored && !isTop;
    const stamp = isSettled(stats, this.#startMs) ? stampOf(stats) : undefined;
    const record: FolderRecord = { stamp, names, mode: stats.mode & 0o7777, scope, files: new Map() };
    this.#snapshot.set(folder, record);

    const tracked = scope.index?.folders.get(folder);
    let count = 0;
    for (const name of names) {
      if (count++ % FILES_PER_CLOCK_CHECK === 0 && performance.now() > this.#pauseAt) await this.#pause();
      if (name.length === 4 && name.toLowerCase() === '.git') continue;
      const path = folder + name;
      const found = this.#look(path);
      if (found?.isDirectory()) {
        const inner = `${path}/`;
        const isHidden = hidesAll || matches(scope.ignored, path, true);
        if (path !== skipped && (!isHidden || scope.index?.folders.has(inner)))
          this.#visits.push({ folder: inner, stats: found, outer: scope, isIgnored: isHidden });
      } else if (found?.isFile() || found?.isSymbolicLink()) {
        const at = tracked?.get(name);
        // An ignore file is always seen, even one that ignores itself.
        if (at !== undefined || !(hidesAll || (name !== IGNORE_FILE && matches(scope.ignored, path))))
          this.#addFile(record, before, path, name, found, at);
      }
    }
  }

  /** A folder that was moved keeps its ignore file, or a secret in it would count as new. One written since does not count. */
  #hasMovedRules(folder: string, names: readonly string[]): boolean {
    const stats = names.includes(IGNORE_FILE) && this.#look(folder + IGNORE_FILE);
    if (!stats) return false;
    this.#earlierRules ??= new Map(
      [...(this.#options.previous?.values() ?? [])]
        .flatMap(({ files }) => files.get(IGNORE_FILE) ?? [])
        .map((file) => [file.ino, file]),
    );
    const known = this.#earlierRules.get(stats.ino);
    return known !== undefined && isSameStamp(known, stats);
  }

  /** `at` is the place of the file's entry in the repository's index. */
  #addFile(
    { scope, files }: FolderRecord,
    before: FolderRecord | undefined,
    path: string,
    name: string,
    stats: Stats,
    at: number | undefined,
  ): void {
    if (++this.#fileCount > MAX_FILES) {
      const message = `There are more than ${MAX_FILES} files to track. Add what does not matter to a .gitignore file.`;
      throw new CodedError('changes_untrackable', message);
    }
    const { vouch } = this.#options;
    if (vouch) {
      const entry = vouch(path.slice(0, -name.length), name, stats);
      return void (entry ? files.set(name, entry) : this.#unread.push({ path, name, files, stats, wasKept: false }));
    }
    const { index, objects } = scope;
    const known = before?.files.get(name);
    const isSame = known !== undefined && isSameStamp(known, stats);
    if (isSame && known.isSettled) {
      // A blob that has left the index may be pruned, so its file is copied while it is still there.
      const isStillThere =
        known.objects === undefined ||
        index === before?.scope.index ||
        (index && at !== undefined && known.objects === objects && idAt(index, at) === known.id);
      if (isStillThere) return void files.set(name, known);
    }
    // During a turn the repository may have lost its blobs, so the snapshot that ends one relies on no more of them.
    const canBorrow = index && objects !== undefined && at !== undefined && !this.#options.keepsRules;
    const id = canBorrow && stats.size <= MAX_FILE_BYTES ? idAt(index, at) : undefined;
    if (canBorrow && id && stats.isFile() && isClean(index, at, stats) && !matches(scope.converted, path))
      files.set(name, entryOf(stats, true, id, objects));
    else {
      const offer = id === undefined ? undefined : { id, objects };
      this.#unread.push({ path, name, files, stats, offer, wasKept: isSame && known.isKept });
    }
  }

  #list(folder: string): string[] | undefined {
    try {
      return readdirSync(onDisk(folder), 'latin1');
    } catch (error) {
      if (isMissing(error)) return [];
      this.#options.complain(`${quote(toText(folder))} cannot be listed, so the changes in it are not known.`);
      return undefined;
    }
  }

  #look(path: string): Stats | undefined {
    const native = onDisk(path);
    const seen = typeof native === 'string' && this.#options.seen?.get(native);
    if (seen) return Object.assign(Object.create(Stats.prototype), seen);
    try {
      return lstatSync(native);
    } catch (error) {
      if (!isMissing(error)) this.#options.complain(`${quote(toText(path))} cannot be read, and counts as missing.`);
      return undefined;
    }
  }

  async #pause(): Promise<void> {
    await setImmediate();
    this.#options.signal?.throwIfAborted();
    this.#pauseAt = performance.now() + SLICE_MS;
  }
}
