import { stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Repository } from '../../sandbox/files/git.js';
import { segmentsBelow } from '../../support/paths.js';
import { freezeRules, IGNORE_FILE, isIgnoreFile, readPlainFile } from './ignore-rules.js';
import { type GitCall, type PrivateGit, toBytes } from './private-git.js';
import { Staging } from './staging.js';

/** Records the workspace as git trees. The index is kept from one to the next, so only what has changed is read. */
export class Snapshots {
  readonly #git: PrivateGit;
  readonly #repository: Repository | undefined;
  readonly #staging: Staging;
  readonly #pathspec: readonly string[];
  /** A command-line pattern outranks the files. So an ignore file is always seen, even one that ignores itself. */
  readonly #ownPatterns = [`--exclude=!${IGNORE_FILE}`];
  readonly #ignoreFiles = new Set<string>();
  #rules: string | undefined;
  #usersIndexVersion: string | undefined;
  /** What the user's repository tracks counts even if it is ignored. Git never finds these for us. */
  #trackedIgnored = new Set<string>();
  #tree: string | undefined;

  /** `segments` lead from the top of the work tree to the workspace. */
  constructor(git: PrivateGit, segments: readonly string[], repository: Repository | undefined) {
    this.#git = git;
    this.#repository = repository;
    this.#staging = new Staging(git);
    this.#pathspec = segments.length > 0 ? ['--', `:(literal)${segments.join('/')}`] : [];
    for (const depth of segments.keys())
      this.#ignoreFiles.add(toBytes([...segments.slice(0, depth), IGNORE_FILE].join('/')));
    const ownFolder = segmentsBelow(git.workTree, git.folder);
    if (ownFolder) this.#ownPatterns.push(`--exclude=${ownFolder.at(-1)}`);
  }

  /** Follows the ignore rules that are on disk, and keeps them for `takeEnd`. */
  async takeStart(call: GitCall): Promise<string> {
    const general = this.#repository ? await readPlainFile(excludeFileOf(this.#repository)) : '';
    const generalFile = await this.#write('general-rules', general);
    await this.#refresh([`--exclude-from=${generalFile}`, `--exclude-per-directory=${IGNORE_FILE}`], call);
    const rules = `${general}\n${await freezeRules(this.#ignoreFiles, (path) => this.#git.onDisk(path))}`;
    const usersIndex = this.#repository && join(this.#repository.own, 'index');
    const indexVersion = await versionOf(usersIndex);
    if (rules !== this.#rules || indexVersion !== this.#usersIndexVersion) {
      await this.#write('rules', rules);
      await this.#adoptRules(indexVersion === undefined ? undefined : usersIndex, call);
      this.#rules = rules;
      this.#usersIndexVersion = indexVersion;
    }
    await this.#addTrackedIgnored(call);
    return this.#writeTree(call);
  }

  async takeEnd(call: GitCall): Promise<string> {
    await this.#refresh([this.#frozenRules], call);
    await this.#addTrackedIgnored(call);
    return this.#writeTree(call);
  }

  get #frozenRules(): string {
    return `--exclude-from=${join(this.#git.folder, 'rules')}`;
  }

  async #refresh(rules: readonly string[], call: GitCall): Promise<void> {
    const openedUp = new Set<string>();
    for (let isDone = false; !isDone; ) {
      const [changed, others] = await Promise.all([
        this.#git.list(['diff-files', '--name-only', '-z'], call),
        this.#git.list(['ls-files', '--others', '-z', ...rules, ...this.#ownPatterns, ...this.#pathspec], call),
      ]);
      const nested = others.filter((path) => path.endsWith('/') && !openedUp.has(path));
      const files = [...changed, ...others.filter((path) => !path.endsWith('/'))];
      if (files.length + nested.length === 0) return;

      this.#tree = undefined;
      for (const path of files.filter(isIgnoreFile)) this.#ignoreFiles.add(path);
      const foundFolder = await this.#staging.update(files, call);
      for (const folder of nested) openedUp.add(folder);
      if (nested.length > 0) await this.#staging.openUp(nested, call);
      isDone = !foundFolder && nested.length === 0;
    }
  }

  /** Drops what an earlier turn tracked and is now ignored, unless the user's repository tracks it. */
  async #adoptRules(usersIndex: string | undefined, call: GitCall): Promise<void> {
    const readUsers = (GIT_INDEX_FILE: string): Promise<string[]> =>
      this.#listIgnored({ signal: call.signal, env: { GIT_INDEX_FILE } }).catch(() => {
        call.onComplaint?.(
          "The repository's index cannot be read, so its tracked files that are also ignored are left out",
        );
        return [];
      });
    const [ours, users] = await Promise.all([this.#listIgnored(call), usersIndex ? readUsers(usersIndex) : []]);
    this.#trackedIgnored = new Set(users.filter((path) => !/(^|\/)(\.\.?|\.git|)(\/|$)/i.test(path)));
    const dropped = ours.filter((path) => !this.#trackedIgnored.has(path));
    if (dropped.length === 0) return;
    this.#tree = undefined;
    await this.#staging.remove(dropped, call);
  }

  /** Such a file leaves our index when it is deleted, and may have come back. */
  async #addTrackedIgnored(call: GitCall): Promise<void> {
    if (this.#trackedIgnored.size === 0) return;
    const ours = new Set(await this.#listIgnored(call));
    const missing = [...this.#trackedIgnored].filter((path) => !ours.has(path));
    if (missing.length === 0) return;
    this.#tree = undefined;
    await this.#staging.update(missing, call);
  }

  #listIgnored(call: GitCall): Promise<string[]> {
    const rules = [this.#frozenRules, ...this.#ownPatterns];
    return this.#git.list(['ls-files', '--cached', '--ignored', '-z', ...rules, ...this.#pathspec], call);
  }

  async #writeTree(call: GitCall): Promise<string> {
    this.#tree ??= (await this.#git.run(['write-tree', '--missing-ok'], call)).trim();
    return this.#tree;
  }

  async #write(name: string, bytes: string): Promise<string> {
    const file = join(this.#git.folder, name);
    await writeFile(file, bytes, 'latin1');
    return file;
  }
}

export const excludeFileOf = ({ common }: Repository): string => join(common, 'info/exclude');

/** Git replaces its index with a new file, so these tell every change. */
async function versionOf(file: string | undefined): Promise<string | undefined> {
  const stats = file === undefined ? undefined : await stat(file).catch(() => undefined);
  return stats && `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
}
