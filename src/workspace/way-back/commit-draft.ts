import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { ifMissing } from '../../support/errors.js';
import type { Contents, Delta, FileState } from '../changes/deltas.js';
import { type GitCall, PrivateGit } from '../changes/private-git.js';
import { mergeInto } from '../merge/merge.js';
import type { UserRepository } from './user-repository.js';

/** The settings of the user's that decide a commit's bytes. None of them names a program. */
const HONOURED = ['core.autocrlf', 'core.eol', 'core.sharedrepository'];
export const SUBMODULE = 0o160000;
const LINK = 0o120000;
const FILE = 0o100000;

/** The entries of an index, by their paths from the top of the repository. A submodule has the mode `SUBMODULE`. */
export type Listing = Map<string, FileState>;

/** Builds a commit in a scratch git folder, which has the user's objects and attributes but no hook, filter or index of theirs. */
export class CommitDraft {
  static async create(repository: UserRepository, scratch: string): Promise<CommitDraft> {
    const [config, head] = await Promise.all([repository.config(), repository.head()]);
    const { common, top } = repository.place;
    const git = new PrivateGit(repository.program, scratch);
    await git.create(head.length === 64 ? 'sha256' : 'sha1');
    for (const name of ['info', 'objects/info']) await mkdir(join(scratch, name));
    await writeFile(join(scratch, 'objects/info/alternates'), `${join(common, 'objects')}\n`);
    await copyFile(join(common, 'info/attributes'), join(scratch, 'info/attributes')).catch(ifMissing);
    const attributes =
      config.get('core.attributesfile')?.replace(/^~(?=\/)/, () => homedir()) ??
      join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/attributes');
    const settings = [
      ...HONOURED.filter((key) => config.has(key)).map((key) => `${key}=${config.get(key)}`),
      `core.attributesFile=${resolve(top, attributes)}`,
      ...['core.protectNTFS=true', 'core.compression=-1', 'core.fsync=committed,loose-object', 'core.safecrlf=false'],
    ];
    return new CommitDraft(git, settings, head, config, join(common, 'objects'));
  }

  readonly #git: PrivateGit;
  readonly #settings: readonly string[];
  readonly #head: string;
  readonly #config: ReadonlyMap<string, string>;
  readonly #usersObjects: string;

  private constructor(git: PrivateGit, settings: string[], head: string, config: Map<string, string>, objects: string) {
    this.#git = git;
    this.#settings = settings.flatMap((setting) => ['-c', setting]);
    this.#head = head;
    this.#config = config;
    this.#usersObjects = objects;
  }

  /** What HEAD would hold after `git add` of one side of the deltas, so with git's line endings. */
  async list(side: 'before' | 'after' | 'head', deltas: readonly Delta[], contents: Contents): Promise<Listing> {
    const files = side === 'head' ? [] : deltas.flatMap(({ path, [side]: after }) => (after ? [{ path, after }] : []));
    const workTree = join(this.#git.folder, side);
    await mkdir(workTree);
    await mergeInto(workTree, files, contents);
    await this.#run(side, ['read-tree', this.#head]);
    await this.#run(side, ['update-index', '--add', '--replace', '-z', '--stdin'], { input: pathList(files) });
    const lines = await this.#run(side, ['ls-files', '--stage', '-z']);
    const listing: Listing = new Map();
    for (const [, octal = '', id = '', path = ''] of lines.matchAll(/(\d+) (\w+) \d\t([^\0]+)\0/g)) {
      const mode = Number.parseInt(octal, 8);
      listing.set(path, { kind: mode === LINK ? 'link' : 'file', mode, id, isKept: true });
    }
    return listing;
  }

  /** The paths that git would pass through a program, such as Git LFS: in HEAD, in the commit, or in the checkout. */
  async filtered(deltas: readonly Delta[], checkout: string): Promise<string[]> {
    const ask = (side: string, env?: GitCall['env']): Promise<string> =>
      this.#run(side, ['check-attr', '-z', '--stdin', 'filter'], { input: pathList(deltas), env });
    const output = (await ask('head')) + (await ask('after')) + (await ask('head', { GIT_WORK_TREE: checkout }));
    return [...output.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)]
      .filter(([, , name]) => ['clean', 'process', 'required'].some((key) => this.#config.has(`filter.${name}.${key}`)))
      .map(([, path = '']) => path);
  }

  /** The paths that the ignore files in `folder` name. */
  async ignoredIn(folder: string, deltas: readonly Delta[]): Promise<Set<string>> {
    // With `./`, a name that starts with a colon is not taken for a pathspec's magic.
    const call = { env: { GIT_WORK_TREE: folder }, input: deltas.map(({ path }) => `./${path}\0`).join('') };
    const output = await this.#git
      .run(['-C', folder, 'check-ignore', '--no-index', '-z', '--stdin'], call)
      .catch(ifNone);
    return new Set(output.split('\0').map((path) => path.slice('./'.length)));
  }

  async readBlob(id: string): Promise<Buffer> {
    return Buffer.from(await this.#git.run(['cat-file', 'blob', id]), 'latin1');
  }

  async addBlob(bytes: Buffer): Promise<string> {
    return (await this.#git.run(['hash-object', '-w', '--no-filters', '--stdin'], { input: bytes })).trim();
  }

  /** Puts HEAD with these changes in the user's repository, as a commit that no ref names yet. */
  async write(changes: readonly Delta[], message: string, identity: Record<string, string>): Promise<string> {
    const env = { GIT_OBJECT_DIRECTORY: this.#usersObjects };
    // Only these blobs go over. The others hold the user's uncommitted edits.
    const ids = changes.flatMap(({ after }) => (after ? [`${after.id}\n`] : [])).join('');
    const pack = await this.#git.run(['pack-objects', '-q', '--window=0', '--stdout'], {
      input: ids,
      maxBytes: 2 ** 29 - 24,
    });
    await this.#run('head', ['unpack-objects', '-q'], { env, input: pack });
    const lines = changes.map(({ path, after }) => {
      const mode = after?.kind === 'link' ? LINK : FILE | ((after?.mode ?? 0) & 0o100 ? 0o755 : 0o644);
      return after ? `${mode.toString(8)} ${after.id}\t${path}\0` : `0 ${this.#head}\t${path}\0`;
    });
    await this.#run('head', ['update-index', '-z', '--index-info'], { input: lines.join('') });
    const tree = (await this.#run('head', ['write-tree', '--missing-ok'], { env })).trim();
    const call = { env: { ...env, ...identity }, input: Buffer.from(`${message.trimEnd()}\n`) };
    return (await this.#run('head', ['commit-tree', tree, '-p', this.#head], call)).trim();
  }

  /** Each side has a work tree and an index of its own. */
  #run(side: string, args: readonly string[], call: GitCall = {}): Promise<string> {
    const workTree = join(this.#git.folder, side);
    const env = {
      GIT_WORK_TREE: workTree,
      GIT_INDEX_FILE: `${workTree}.index`,
      GIT_ATTR_NOSYSTEM: undefined,
      ...call.env,
    };
    return this.#git.run(['-C', env.GIT_WORK_TREE, ...this.#settings, ...args], { ...call, env });
  }
}

function pathList(deltas: readonly Delta[]): string {
  return deltas.map(({ path }) => `${path}\0`).join('');
}

/** Git exits with 1 if no path is ignored. */
function ifNone(error: { code?: unknown }): string {
  if (error.code !== 1) throw error;
  return '';
}
