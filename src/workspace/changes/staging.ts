import { access, constants, lstat, realpath } from 'node:fs/promises';
import { posix } from 'node:path';
import { CodedError } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { type GitCall, type PrivateGit, toText } from './private-git.js';

const MAX_FILES = 500_000;
/** Past either of these, a file is only hashed. Its change is then listed, but cannot be in a patch. */
const MAX_STORED_FILE_BYTES = 16 * 2 ** 20;
const MAX_STORED_BYTES = 2 * 2 ** 30;
const FILES_AT_ONCE = 256;

type Treatment = 'store' | 'hash' | 'remove';

/** Brings paths of our index up to date with the disk. */
export class Staging {
  readonly #git: PrivateGit;
  #storedBytes = 0;

  constructor(git: PrivateGit) {
    this.#git = git;
  }

  /** Returns whether a folder has taken the place of a file, so that there may be more to find. */
  async update(paths: readonly string[], call: GitCall): Promise<boolean> {
    if (paths.length > MAX_FILES) {
      const message = `There are more than ${MAX_FILES} files to track. Add what does not matter to a .gitignore file.`;
      throw new CodedError('changes_untrackable', message);
    }
    const groups: Record<Treatment, string[]> = { remove: [], store: [], hash: [] };
    const plainFolders = new Map<string, Promise<boolean>>();
    let foundFolder = false;
    const sort = async (path: string): Promise<void> => {
      const folder = posix.dirname(path);
      if (!plainFolders.has(folder)) plainFolders.set(folder, this.#hasNoLinks(folder));
      const treatment = (await plainFolders.get(folder)) ? await this.#examine(path, call) : 'remove';
      foundFolder ||= treatment === 'folder';
      groups[treatment === 'folder' ? 'remove' : treatment].push(path);
    };
    for (let start = 0; start < paths.length; start += FILES_AT_ONCE) {
      call.signal?.throwIfAborted();
      await Promise.all(paths.slice(start, start + FILES_AT_ONCE).map(sort));
    }

    await this.remove(groups.remove, call);
    await this.#apply(['--add', '--remove', '--replace'], groups.store, call);
    await this.#apply(['--add', '--remove', '--replace', '--info-only'], groups.hash, call);
    return foundFolder;
  }

  remove(paths: readonly string[], call: GitCall): Promise<void> {
    return this.#apply(['--force-remove'], paths, call);
  }

  /** Git does not look inside a nested repository, unless the index has an entry there. The next update removes it. */
  async openUp(folders: readonly string[], call: GitCall): Promise<void> {
    const input = folders.map((folder) => `100644 ${'1'.repeat(40)}\t${folder}${crypto.randomUUID()}\0`).join('');
    await this.#git.run(['update-index', '--replace', '-z', '--index-info'], { ...call, input });
  }

  async #apply(flags: readonly string[], paths: readonly string[], call: GitCall): Promise<void> {
    // Git inserts into a sorted list, which is quick only at its end.
    const input = `${paths.toSorted().join('\0')}\0`;
    if (paths.length > 0) await this.#git.run(['update-index', ...flags, '-z', '--stdin'], { ...call, input });
  }

  async #hasNoLinks(folder: string): Promise<boolean> {
    if (folder === '.') return true;
    const path = this.#git.onDisk(folder);
    return (await realpath(path, 'buffer').catch(() => undefined))?.equals(path) ?? false;
  }

  async #examine(path: string, { onComplaint }: GitCall): Promise<Treatment | 'folder'> {
    const file = this.#git.onDisk(path);
    const stats = await lstat(file).catch(() => undefined);
    if (stats?.isSymbolicLink()) return 'store';
    if (!stats?.isFile()) return stats?.isDirectory() ? 'folder' : 'remove';
    const isReadable = await access(file, constants.R_OK).then(
      () => true,
      () => false,
    );
    if (!isReadable) {
      onComplaint?.(`${quote(toText(path))} cannot be read, and counts as missing`);
      return 'remove';
    }
    if (stats.size > MAX_STORED_FILE_BYTES || this.#storedBytes + stats.size > MAX_STORED_BYTES) return 'hash';
    this.#storedBytes += stats.size;
    return 'store';
  }
}
