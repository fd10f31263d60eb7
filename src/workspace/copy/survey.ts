import { lstatSync, readdirSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { findRepository, readGitFile } from '../../sandbox/files/git.js';
import { findGitFolder } from '../../sandbox/files/git-links.js';
import { isWithin } from '../../sandbox/files/mounts.js';
import { look, realOf } from '../../sandbox/files/trace-path.js';
import { codeOf } from '../../support/errors.js';
import { createBreather } from './breather.js';

export const MAX_ENTRIES = 1_000_000;
/** What a linked worktree shares with its repository. The rest of that git folder belongs to another checkout. */
const SHARED = /^(objects|refs|reftable|packed-refs|config|hooks|info|logs|shallow|lfs|rr-cache|remotes|branches)$/;
const TIES_TO_REPOSITORY = /^(commondir|gitdir|locked|reftable)$/;

/** A path is bytes only where it is not UTF-8. */
export type Path = string | Buffer;

export interface Pair<Kind extends Path = string> {
  readonly from: Kind;
  readonly to: Kind;
}

export interface Entry extends Pair<Path>, Pick<Stats, 'mode' | 'size' | 'atimeMs' | 'mtimeMs' | 'ctimeMs' | 'ino'> {
  readonly kind: 'folder' | 'file' | 'link';
}

/** A checkout whose git folder is elsewhere in the copy: a submodule, or a worktree inside its own repository. */
export interface Pointer {
  readonly checkout: string;
  readonly own: string;
  readonly common: string;
}

/**
 * Lists all that is to be copied, and where each thing goes. It writes nothing.
 * An agent may have planted a link to what its sandbox hides. So a copy for the sandbox follows only those that git made.
 */
export class Survey {
  /** A folder comes before what is in it. */
  readonly entries: Entry[] = [];
  readonly gitFolders: Pair[] = [];
  readonly pointers: Pointer[] = [];
  /** Git folders that were outside the original, and become the `.git` of a checkout in the copy. */
  readonly adopted: string[] = [];
  /** Links that were followed with no sign that git made them. */
  readonly doubtfulLinks: string[] = [];
  readonly root: Pair;
  readonly isForSandbox: boolean;
  bytes = 0;
  readonly #places: Pair[];
  readonly #checkouts: (Pair & { readonly dotGit: Stats })[] = [];
  readonly #skipped: ReadonlySet<string>;
  readonly #breathe: () => Promise<void> | undefined;

  constructor(root: Pair, skipped: ReadonlySet<string>, isForSandbox: boolean, signal?: AbortSignal) {
    this.root = root;
    this.isForSandbox = isForSandbox;
    this.#places = [root];
    this.#skipped = skipped;
    this.#breathe = createBreather(signal);
  }

  /** It stops once it has more than `MAX_ENTRIES`. */
  async run(): Promise<void> {
    await this.#walk(this.root);
    for (const { dotGit, ...checkout } of this.#checkouts) {
      if (await this.#addGitFolderOf(checkout)) continue;
      const unchanged = { from: join(checkout.from, '.git'), to: join(checkout.to, '.git') };
      await (dotGit.isDirectory() ? this.#walk(unchanged) : this.#add(unchanged, dotGit));
    }
  }

  /** Where a path of the original, or of its git folders, is in the copy. */
  placeOf(path: string): string | undefined {
    const place = this.#places.findLast(({ from }) => isWithin(from, path));
    return place && join(place.to, relative(place.from, path));
  }

  /** Resolves to false if the checkout's `.git` is not followed. */
  async #addGitFolderOf(checkout: Pair): Promise<boolean> {
    const repository = await findRepository(checkout.from);
    if (!repository) return false;
    const [own, common] = [realOf(repository.own), realOf(repository.common)];
    // Git would not accept the first, and the second would be copied into itself without end.
    if (!look(join(own, 'HEAD')) || isWithin(own, checkout.from)) return false;
    const copied = this.gitFolders.find(({ from }) => from === common)?.to;
    const isOfCommon = own === common || dirname(own) === join(common, 'worktrees');
    const isByGit = isOfCommon && (copied !== undefined || (await this.#namesBack(checkout.from, own, common)));
    if (!isByGit && !this.#mayFollow(join(checkout.from, '.git'))) return false;
    if (copied) {
      const to = own === common ? copied : join(copied, 'worktrees', basename(own));
      if (own !== common) await this.#walk({ from: own, to });
      this.pointers.push({ checkout: checkout.to, own: to, common: copied });
      return true;
    }
    const to = join(checkout.to, '.git');
    this.adopted.push(to);
    this.#places.push({ from: common, to }, { from: own, to });
    const start = this.entries.length;
    await this.#walk({ from: common, to }, (name) => own === common || SHARED.test(name));
    if (own === common) return true;
    await this.#walk({ from: own, to }, (name) => !TIES_TO_REPOSITORY.test(name));
    // Both have some files, such as `logs/HEAD`. The worktree's own come later, and replace the others.
    const byPlace = new Map(
      this.entries.splice(start).map((entry) => [Buffer.from(entry.to).toString('latin1'), entry]),
    );
    for (const entry of byPlace.values()) this.entries.push(entry);
    return true;
  }

  /** In the copied folder an agent can forge any sign, so only a git folder elsewhere counts. */
  async #namesBack(checkout: string, own: string, common: string): Promise<boolean> {
    if (isWithin(this.root.from, own)) return false;
    const link = await findGitFolder(checkout);
    return link?.path === common && link.isTrusted;
  }

  #mayFollow(doubtfulLink: string): boolean {
    if (!this.isForSandbox) this.doubtfulLinks.push(doubtfulLink);
    return !this.isForSandbox;
  }

  async #walk(start: Pair, takesAtTop: (name: string) => boolean = () => true): Promise<void> {
    const folders = [{ ...(start as Pair<Path>), isInGit: start !== this.root }];
    this.#add(start, statSync(start.from));
    for (const folder of folders) {
      const names = namesIn(folder.from);
      const isGitFolder = ['HEAD', 'objects', 'refs'].every((name) => names.includes(name));
      const isInGit = folder.isInGit || isGitFolder;
      if (isGitFolder) this.gitFolders.push({ from: realOf(`${folder.from}`), to: `${folder.to}` });
      for (const name of names) {
        if (this.entries.length > MAX_ENTRIES) return;
        const pair = { from: below(folder.from, name), to: below(folder.to, name) };
        if (this.#skipped.has(`${pair.from}`) || (folder === folders[0] && !takesAtTop(`${name}`))) continue;
        // The list of worktrees leads to the user's checkouts, and a lock belongs to a git that works in the original.
        if ((isGitFolder && name === 'worktrees') || (isInGit && `${name}`.endsWith('.lock'))) continue;
        const stats = this.#look(pair.from, isGitFolder);
        if (!stats) continue;
        if (name === '.git' && (await leadsElsewhere(`${pair.from}`, stats))) {
          this.#checkouts.push({ from: `${folder.from}`, to: `${folder.to}`, dotGit: stats });
          continue;
        }
        this.#add(pair, stats);
        if (stats.isDirectory()) folders.push({ ...pair, isInGit });
        const pause = this.#breathe();
        if (pause) await pause;
      }
    }
  }

  /** Some tools make a git folder of links to a shared one. The copy gets what they lead to. */
  #look(path: Path, isPartOfGitFolder: boolean): Stats | undefined {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!isPartOfGitFolder || !stats?.isSymbolicLink()) return stats;
    return isWithin(this.root.from, realOf(`${path}`)) || !this.#mayFollow(`${path}`) ? stats : statSync(path);
  }

  /** Sockets, pipes and devices belong to running programs, and are left out. */
  #add({ from, to }: Pair<Path>, stats: Stats): void {
    const kind = stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : stats.isSymbolicLink() && 'link';
    if (!kind) return;
    const size = kind === 'file' ? stats.size : 0;
    this.bytes += size;
    const { mode, atimeMs, mtimeMs, ctimeMs, ino } = stats;
    this.entries.push({ kind, from, to, size, mode, atimeMs, mtimeMs, ctimeMs, ino });
  }
}

async function leadsElsewhere(dotGit: string, stats: Stats): Promise<boolean> {
  if (stats.isDirectory()) return lstatSync(join(dotGit, 'commondir'), { throwIfNoEntry: false }) !== undefined;
  return realOf(dotGit) !== dotGit || (await readGitFile(dirname(dotGit))) !== undefined;
}

function namesIn(folder: Path): Path[] {
  try {
    const names = readdirSync(folder);
    if (!names.some((name) => name.includes('\uFFFD'))) return names;
    return readdirSync(folder, 'buffer').map((name) => (`${name}`.includes('\uFFFD') ? name : `${name}`));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}

function below(folder: Path, name: Path): Path {
  if (typeof folder === 'string' && typeof name === 'string') return `${folder}/${name}`;
  return Buffer.concat([folder, '/', name].map((part) => Buffer.from(part)));
}
