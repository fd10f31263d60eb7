import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { segmentsBelow } from '../support/paths.js';
import { freezeRules, IGNORE_FILE, isIgnoreFile, readPlainFile } from './ignore-rules.js';
import { type GitCall, type PrivateGit, toBytes } from './private-git.js';
import type { Repository } from './repository.js';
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
    const general = this.#repository ? await readPlainFile(this.#repository.excludeFile) : '';
    const generalFile = await this.#write('general-rules', general);
    await this.#refresh([`--exclude-from=${generalFile}`, `--exclude-per-directory=${IGNORE_FILE}`], call);
    const rules = `${general}\n${await freezeRules(this.#ignoreFiles, (path) => this.#git.onDisk(path))}`;
    if (rules !== this.#rules) {
      await this.#write('rules', rules);
      await this.#adoptRules(call);
      this.#rules = rules;
    }
    return this.#writeTree(call);
  }

  async takeEnd(call: GitCall): Promise<string> {
    await this.#refresh([this.#frozenRules], call);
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

  /** Drops what an earlier turn tracked and is now ignored. What the user's repository tracks counts even so. */
  async #adoptRules(call: GitCall): Promise<void> {
    const args = [
      'ls-files',
      '--cached',
      '--ignored',
      '-z',
      this.#frozenRules,
      ...this.#ownPatterns,
      ...this.#pathspec,
    ];
    const indexFile = this.#repository?.indexFile;
    const readUsers = (GIT_INDEX_FILE: string): Promise<string[]> =>
      this.#git.list(args, { signal: call.signal, env: { GIT_INDEX_FILE } }).catch(() => {
        call.onComplaint?.(
          "The repository's index cannot be read, so its tracked files that are also ignored are left out",
        );
        return [];
      });
    const [ours, users] = await Promise.all([
      this.#git.list(args, call),
      indexFile && existsSync(indexFile) ? readUsers(indexFile) : [],
    ]);
    const kept = new Set(users.filter((path) => !/(^|\/)(\.\.?|\.git|)(\/|$)/i.test(path)));
    if (ours.length + kept.size === 0) return;
    this.#tree = undefined;
    await this.#staging.remove(
      ours.filter((path) => !kept.has(path)),
      call,
    );
    await this.#staging.update([...kept], call);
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
