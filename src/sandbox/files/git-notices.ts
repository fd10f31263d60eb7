import { watch } from 'node:fs';
import { join } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { quote } from '../../support/text.js';
import { readSmallFile } from './git.js';
import type { GitRequest } from './git-request.js';
import { isWithin, type Mounts } from './mounts.js';
import { look } from './trace-path.js';

/** Explains the git commands in one repository that a read-only file has stopped. Git itself says only "busy". */
export class GitNotices {
  readonly #mounts: Mounts;
  readonly #repository: string;
  readonly #request: GitRequest;
  #stashes = new Set<string>();
  #configChangedAt: number | undefined;
  #wasConfigLocked = false;

  constructor(mounts: Mounts, repository: string, request: GitRequest) {
    this.#mounts = mounts;
    this.#repository = repository;
    this.#request = request;
  }

  async start(): Promise<void> {
    this.#configChangedAt = look(join(this.#repository, 'config'))?.ctimeMs;
    this.#stashes = new Set(await this.#listStashes());
    try {
      const watcher = watch(this.#repository, { persistent: false }, (_event, name) => {
        this.#wasConfigLocked ||= name === 'config.lock';
      }).on('error', ignore);
      this.#request.addCleanup(() => watcher.close());
    } catch {
      // The system has run out of watches. Git's own error remains.
    }
  }

  async afterTurn(): Promise<void> {
    await this.#reportStashes();
    this.#reportConfigWrite();
  }

  /** A write from outside takes the same lock, but changes the file. */
  #reportConfigWrite(): void {
    const config = join(this.#repository, 'config');
    const changedAt = look(config)?.ctimeMs;
    if (this.#wasConfigLocked && changedAt === this.#configChangedAt) {
      this.#request.warn(
        'sandbox_git_differs',
        `Git could not change ${quote(config, 1000)}, which is read-only in the sandbox because it can name programs to run. ` +
          'If you need that change, such as a remote, an upstream branch or a new submodule, make it outside.',
      );
    }
    this.#wasConfigLocked = false;
    this.#configChangedAt = changedAt;
  }

  /** `git stash` saves every edit and then undoes them. At a read-only file it fails, and so does `git stash pop`. */
  async #reportStashes(): Promise<void> {
    const { untrusted, warn } = this.#request;
    const added = (await this.#listStashes()).filter((stash) => !this.#stashes.has(stash));
    const isInCheckout = (path: string): boolean =>
      untrusted.some((root) => isWithin(root, path)) && !path.split('/').includes('.git');
    for (const stash of added) {
      this.#stashes.add(stash);
      if (!this.#mounts.list().some(({ kind, path }) => kind !== 'write' && isInCheckout(path))) continue;
      warn(
        'sandbox_git_differs',
        `Edits were left in a new stash of ${quote(this.#repository, 1000)}. In the sandbox, stashing stops half way at a changed file ` +
          `that is read-only or hidden. If you miss them, run \`git add -u\` and \`git stash apply ${stash.slice(0, 12)}\` outside.`,
      );
    }
  }

  async #listStashes(): Promise<string[]> {
    const log = await readSmallFile(join(this.#repository, 'logs/refs/stash'));
    return [...log.matchAll(/^[\da-f]+ ([\da-f]+) /gm)].map(([, id = '']) => id);
  }
}
