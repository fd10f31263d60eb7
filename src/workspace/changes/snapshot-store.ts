import { existsSync } from 'node:fs';
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { writePrivateFiles } from '../../process/private-folder.js';
import type { ChangedFile } from '../../protocol/items.js';
import { findWorkTree } from '../../sandbox/files/git.js';
import { findTrustedProgram } from '../../sandbox/trusted-programs.js';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { withSignal } from '../../support/deadline.js';
import { CodedError } from '../../support/errors.js';
import { segmentsBelow } from '../../support/paths.js';
import { quote } from '../../support/text.js';
import { Copies } from './copies.js';
import type { Contents, Delta, FileState } from './deltas.js';
import { listChanges, makePatch } from './describe.js';
import { onDisk, toBytes, toText } from './disk.js';
import type { Entry } from './entries.js';
import { matches } from './patterns.js';
import { PrivateGit } from './private-git.js';
import { Scan, type Snapshot } from './scan.js';
import { IGNORE_FILE, type Scope, Scopes } from './scopes.js';

const MAX_NAMED = 10;

export interface StoreOptions {
  readonly folder: string;
  readonly writableRoots: readonly string[];
  readonly warn: Warn;
}

const asFolder = (path: string): string => toBytes(join(path, '/'));

/** Records a folder, and keeps the contents that it had. */
export class SnapshotStore implements Contents {
  static async open({ folder, writableRoots, warn }: StoreOptions): Promise<SnapshotStore> {
    const program = await findTrustedProgram('git', writableRoots);
    if (!program)
      throw new CodedError(
        'changes_untrackable',
        'Tracking changes needs git on PATH, outside the folders that the agent can write. Install git.',
      );
    const root = await realpath(folder);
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
  #latest: Snapshot | undefined;
  #copies: Copies | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  private constructor(folder: string, git: PrivateGit, warn: Warn, remove: () => Promise<void>) {
    this.#folder = folder;
    this.#root = asFolder(folder);
    this.#git = git;
    this.#warn = warn;
    this.#remove = remove;
    this.#scopes = new Scopes(git, (text) => this.#complaints.add(text));
  }

  get keptBytes(): number {
    return this.#copies?.bytes ?? 0;
  }

  /** Records the folder. Returns the function that compares it with that, under the ignore rules of now. */
  begin(signal?: AbortSignal): Promise<(signal?: AbortSignal) => Promise<Delta[]>> {
    return this.#inTurn(signal, async (signal) => {
      const outer = await this.#outerScope(signal);
      this.#copies ??= await this.#create();
      const start = await this.#scan(outer, undefined, signal);
      this.#starts.add(start);
      return (signal) =>
        this.#inTurn(signal, (signal) => this.#compare(start, outer, signal)).finally(() => this.#starts.delete(start));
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

  /** Frees all other contents, except those that the present snapshot or an unfinished comparison needs. */
  keepOnly(states: Iterable<FileState>): Promise<void> {
    const ids = new Set([...states].map(({ id }) => id));
    return this.#inTurn(undefined, async () => {
      for (const snapshot of [this.#latest, ...this.#starts])
        for (const { files } of snapshot?.values() ?? []) for (const { id } of files.values()) ids.add(id);
      await this.#copies?.keepOnly(ids);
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
  async #create(): Promise<Copies> {
    const folder = join(this.#git.folder, 'copies');
    await mkdir(folder);
    await this.#git.create(this.#scopes.format);
    return new Copies(folder, this.#scopes.format);
  }

  /** What the folders above the workspace bring to it. */
  async #outerScope(signal: AbortSignal): Promise<Scope> {
    const top = findWorkTree(this.#folder, []) ?? this.#folder;
    let folder = asFolder(top);
    let scope = await this.#scopes.atTop(folder, signal);
    for (const name of segmentsBelow(top, this.#folder) ?? []) {
      const names = [IGNORE_FILE, '.gitattributes'].filter((file) => existsSync(onDisk(folder + file)));
      scope = this.#scopes.within(scope, folder, names);
      // The rules of a repository that ignores the whole workspace would hide every change.
      if (matches(scope.ignored, folder + toBytes(name), true)) return this.#scopes.atTop(this.#root, signal);
      folder += `${toBytes(name)}/`;
    }
    return scope;
  }

  async #scan(outer: Scope, start: Snapshot | undefined, signal: AbortSignal): Promise<Snapshot> {
    const scan = new Scan({
      copies: this.#kept,
      scopes: this.#scopes,
      skipped: toBytes(this.#git.folder),
      previous: start ?? this.#latest,
      keepsRules: start !== undefined,
      signal,
      complain: (text) => this.#complaints.add(text),
    });
    this.#latest = await scan.run(this.#root, outer);
    const complaints = [...this.#complaints].slice(0, MAX_NAMED).join(' ');
    this.#complaints.clear();
    if (complaints) this.#warn('changes_incomplete', `The changes may not be exact: ${complaints}`);
    return this.#latest;
  }

  async #compare(start: Snapshot, outer: Scope, signal: AbortSignal): Promise<Delta[]> {
    const end = await this.#scan(outer, start, signal);
    const found: { path: string; before?: Entry; after?: Entry }[] = [];
    for (const folder of new Set([...start.keys(), ...end.keys()])) {
      const [was, is] = [start.get(folder)?.files, end.get(folder)?.files];
      const prefix = folder.slice(this.#root.length);
      was?.forEach((before, name) => {
        const after = is?.get(name);
        if (differ(before, after)) found.push({ path: prefix + name, before, after });
      });
      is?.forEach((after, name) => {
        if (!was?.has(name)) found.push({ path: prefix + name, after });
      });
    }
    this.#warnOfMisfits(found);
    // From here on a delta needs nothing of the user's repository, which may be pruned at any time.
    const loans = found.flatMap(({ before }) => before ?? []);
    await this.#kept.fetch(loans, this.#git, signal);
    // A blob of another size was converted by a setting that has been taken away since.
    const stateOf = ({ kind, mode, id, isKept, size, objects }: Entry): FileState => ({
      kind,
      mode,
      id,
      isKept: isKept && (objects === undefined || this.#kept.sizeOf(id) === size),
    });
    return found.sort(byPath).map(({ path, before, after }) => ({
      path,
      ...(before && { before: stateOf(before) }),
      ...(after && { after: stateOf(after) }),
    }));
  }

  /** The patch has the bytes on disk, while `git apply` first runs a file through its filter, and minds its case. */
  #warnOfMisfits(deltas: readonly Delta[]): void {
    const created = new Set(deltas.filter(({ before }) => !before).map(({ path }) => toText(path).toLowerCase()));
    const misfits = deltas.filter(({ path, after }) => {
      const whole = this.#root + path;
      let scope: Scope | undefined;
      for (let end = whole.lastIndexOf('/'); !scope && end > 0; end = whole.lastIndexOf('/', end - 1))
        scope = this.#latest?.get(whole.slice(0, end + 1))?.scope;
      const changedCase = !after && created.has(toText(path).toLowerCase());
      return matches(scope?.filtered, whole) || (changedCase && (scope?.ignoresCase || existsSync(onDisk(whole))));
    });
    if (misfits.length === 0) return;
    const names = misfits.slice(0, MAX_NAMED).map(({ path }) => quote(toText(path)));
    const rest = misfits.length > MAX_NAMED ? ` and ${misfits.length - MAX_NAMED} more` : '';
    this.#warn(
      'patch_may_not_apply',
      `\`git apply\` may refuse the patch for ${names.join(', ')}${rest}: git filters or re-encodes the file, or only the case of its name changed. Copy such a file instead.`,
    );
  }
}

function differ(before: FileState | undefined, after: FileState | undefined): boolean {
  return before !== after && (before?.id !== after?.id || before?.mode !== after?.mode || before?.kind !== after?.kind);
}

function byPath(one: Delta, other: Delta): number {
  return one.path < other.path ? -1 : 1;
}
