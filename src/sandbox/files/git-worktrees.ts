import { type FSWatcher, watch } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { quote } from '../../support/text.js';
import { readGitFile, readSmallFile } from './git.js';
import type { GitRequest } from './git-request.js';
import { isWithin, type Mounts } from './mounts.js';
import { entriesOf, look, tracePath } from './trace-path.js';
import { WorktreeLocks } from './worktree-locks.js';

/** Each costs two mounts. Further worktrees are locked instead. */
const MAX_STAND_INS = 100;
const MAX_WORKTREES = 1000;
const STAND_IN = 'This worktree is outside the sandbox.\n';

interface Worktree {
  /** Its folder under `.git/worktrees`, which holds its index and HEAD. */
  readonly record: string;
  readonly gitFile: string;
  /** Whether it is on the host's disk. */
  readonly exists: boolean;
}

/**
 * Git prunes a worktree whose `.git` file it cannot see, and then the objects that only that worktree uses.
 * A hidden worktree gets a stand-in for that file. One that appears later can get no mount, so it is locked.
 */
export class HiddenWorktrees {
  readonly #mounts: Mounts;
  readonly #repositories: readonly string[];
  readonly #request: GitRequest;
  readonly #locks = new WorktreeLocks();
  /** The `.git` files that have a stand-in, or were missing from the start. */
  readonly #settled = new Set<string>();
  readonly #watchers = new Map<string, FSWatcher>();
  #checking = Promise.resolve();
  #isCheckQueued = false;
  #isClosed = false;

  /** `repositories` are the git folders that the agent can write. */
  constructor(mounts: Mounts, repositories: readonly string[], request: GitRequest) {
    this.#mounts = mounts;
    this.#repositories = repositories;
    this.#request = request;
  }

  async protect(): Promise<void> {
    this.#request.addCleanup(() => this.#close());
    const source = this.#request.addFile('hidden-worktree', STAND_IN);
    let left = MAX_STAND_INS;
    // A killed host may have locked a worktree that was hidden from its sandbox, and is not from this one.
    for (const record of this.#listRecords()) await this.#locks.release(record);
    for (const { record, gitFile, exists } of await this.#listHidden()) {
      if (!exists) this.#settled.add(gitFile);
      else if (this.#canStandIn(gitFile) && left-- > 0) {
        this.#mounts.add({ kind: 'empty', path: dirname(gitFile) });
        this.#mounts.add({ kind: 'read', path: gitFile, source });
        this.#settled.add(gitFile);
      } else await this.#locks.take(record);
    }
  }

  async afterTurn(): Promise<void> {
    await this.#lockNew();
    for (const { gitFile, exists } of await this.#listHidden()) {
      if (exists || this.#settled.has(gitFile)) continue;
      this.#request.warn(
        'sandbox_git_differs',
        `The worktree ${quote(dirname(gitFile), 1000)} is not in a shared folder, so its files exist only inside the sandbox. ` +
          'Have the agent commit its work there, or move it into the workspace.',
      );
    }
  }

  #canStandIn(gitFile: string): boolean {
    const { closed, untrusted } = this.#request;
    const folder = dirname(gitFile);
    if (closed.some((path) => isWithin(folder, path)) || untrusted.some((root) => isWithin(root, folder))) return false;
    const above = this.#mounts.above(folder);
    return tracePath(gitFile)?.real === gitFile && (!above || above.kind === 'empty' || above.kind === 'write');
  }

  #lockNew(): Promise<void> {
    if (this.#isCheckQueued || this.#isClosed) return this.#checking;
    this.#isCheckQueued = true;
    this.#checking = this.#checking
      .then(async () => {
        this.#isCheckQueued = false;
        for (const { record, gitFile, exists } of await this.#listHidden())
          if (exists && !this.#settled.has(gitFile)) await this.#locks.take(record);
      })
      .catch(ignore);
    return this.#checking;
  }

  /** Also watches each folder that it reads. */
  #listRecords(): string[] {
    const records = this.#repositories.flatMap((repository) => {
      const folder = join(repository, 'worktrees');
      this.#watch(repository, /^worktrees$/);
      this.#watch(folder, /./);
      return entriesOf(folder).flatMap((entry) => (entry.isDirectory() ? [join(folder, entry.name)] : []));
    });
    return records.slice(0, MAX_WORKTREES);
  }

  async #listHidden(): Promise<Worktree[]> {
    const hidden: Worktree[] = [];
    for (const record of this.#listRecords()) {
      this.#watch(record, /^(gitdir|locked)$/);
      const named = resolve(record, (await readSmallFile(join(record, 'gitdir'))).trim());
      const gitFile = this.#request.copy?.toCopy(named) ?? named;
      if (basename(gitFile) !== '.git' || this.#mounts.accessTo(tracePath(gitFile)?.real ?? gitFile)) continue;
      hidden.push({ record, gitFile, exists: (await readGitFile(dirname(gitFile))) === record });
    }
    return hidden;
  }

  #watch(folder: string, names: RegExp): void {
    if (this.#isClosed || this.#watchers.has(folder) || !look(folder)?.isDirectory()) return;
    try {
      const watcher = watch(folder, { persistent: false }, (_event, name) => {
        // The folder itself is named when it is removed. Another may then take its place.
        const isRemoved = name === basename(folder);
        if (isRemoved && this.#watchers.delete(folder)) watcher.close();
        if (isRemoved || names.test(name ?? '')) void this.#lockNew();
      });
      this.#watchers.set(folder, watcher.on('error', ignore));
    } catch {
      // The system has run out of watches. The check after each turn remains.
    }
  }

  async #close(): Promise<void> {
    this.#isClosed = true;
    for (const watcher of this.#watchers.values()) watcher.close();
    await this.#checking;
    await this.#locks.releaseAll();
  }
}
