import type { Dirent } from 'node:fs';
import { lstat, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Warn } from '../../support/codes.js';
import { codeOf } from '../../support/errors.js';
import { realLocation } from '../../support/paths.js';
import { quote } from '../../support/text.js';
import type { CopyView } from '../copy-view.js';
import { type GitFolder, listControlFiles, listGitFolders, looksLikeGitFolder, readGitFile } from './git.js';
import { isWithin } from './mounts.js';
import { look } from './trace-path.js';

const MAX_FOLDERS = 20_000;

export interface Entry {
  readonly inode: bigint;
  readonly isLink: boolean;
}

/** What in the shared folders could act later, outside the sandbox. */
export interface Survey {
  /** Agents' settings, and git's hooks and config, by path. */
  readonly settings: Map<string, Entry>;
  /** Where settings are, or would be if they were made. */
  readonly places: Set<string>;
  readonly gitFolders: Map<string, Entry>;
  readonly sockets: string[];
  /** The `node_modules` folders that were not entered. */
  readonly packageFolders: string[];
  isComplete: boolean;
}

export interface SurveyScope {
  readonly roots: readonly string[];
  /** The workspace's git folder, if it lies outside. */
  readonly outerGit?: GitFolder;
  readonly settingsNames: ReadonlySet<string>;
  /** The private copy that is among the roots. Its links are followed as the agent would follow them. */
  readonly copy?: CopyView;
}

interface Search extends Omit<SurveyScope, 'settingsNames'> {
  readonly settingsNames: Pick<ReadonlySet<string>, 'has'>;
  /** Git's global config files, which may name a folder of hooks in each repository. */
  readonly userConfigs?: readonly string[];
  /** Whether `node_modules` is searched too. That is too slow for an opening. */
  readonly entersPackages?: boolean;
  readonly maxFolders?: number;
}

interface Folder {
  readonly path: string;
  readonly isSettings: boolean;
}

/**
 * Searches the roots, nearest folders first, and warns of those that it cannot search. It follows links only from settings.
 * `known` are settings of an earlier survey, which are looked at even if the search no longer comes to them.
 */
export async function survey(
  { roots, outerGit, settingsNames, copy, userConfigs, entersPackages, maxFolders: limit = MAX_FOLDERS }: Search,
  known: readonly string[],
  warn: Warn,
): Promise<Survey> {
  const found: Survey = {
    settings: new Map(),
    places: new Set(),
    gitFolders: new Map(),
    sockets: [],
    packageFolders: [],
    isComplete: true,
  };
  const shown = outerGit ? [...roots, outerGit.path] : roots;
  let next: Folder[] = roots.map((path) => ({ path, isSettings: false }));

  async function noteSetting(path: string): Promise<void> {
    if (found.places.has(path)) return;
    found.places.add(path);
    const entry = await entryAt(path);
    if (entry) found.settings.set(path, entry);
    // A mount cannot cover a link, so what the link leads to is protected.
    const real = await (copy?.follow(path) ?? realLocation(path)).catch(() => path);
    if (real !== path) await noteSetting(real);
    else if (entry && !entry.isLink && shown.some((root) => isWithin(root, path)))
      next.push({ path, isSettings: true });
  }

  async function noteRepository(root: string, workTree: string): Promise<void> {
    for (const folder of listGitFolders(root)) {
      const entry = await entryAt(folder);
      if (entry) found.gitFolders.set(folder, entry);
      await Promise.all((await listControlFiles(folder, workTree, userConfigs)).map(noteSetting));
    }
  }

  async function list(folder: string): Promise<Dirent[]> {
    try {
      return await readdir(folder, { withFileTypes: true });
    } catch (error) {
      if (couldHideSettings(folder, error)) {
        warn(
          'sandbox_search_incomplete',
          `The folder ${quote(folder, 1000)} cannot be listed, so settings in it are neither protected nor reported. Check what it holds.`,
        );
      }
      return [];
    }
  }

  async function search({ path: folder, isSettings }: Folder): Promise<void> {
    const entries = await list(folder);
    const names = entries.map(({ name }) => name);
    if (looksLikeGitFolder(names)) await noteRepository(folder, folder);
    const namedByGitFile = names.includes('.git') ? await readGitFile(folder) : undefined;
    if (namedByGitFile) await noteRepository(namedByGitFile, folder);

    for (const entry of entries) {
      const { name } = entry;
      const isNamed = name === '.git' || settingsNames.has(name);
      if (entry.isFile() && !isNamed) continue;
      const path = join(folder, name);
      if (copy?.originals.includes(path)) continue;
      if (entry.isSocket()) found.sockets.push(path);
      else if (name === '.git' && entry.isDirectory()) await noteRepository(path, folder);
      else if (isSettings ? entry.isSymbolicLink() : isNamed) await noteSetting(path);
      else if (!entry.isDirectory()) continue;
      else if (name === 'node_modules' && !entersPackages) found.packageFolders.push(path);
      else next.push({ path, isSettings });
    }
  }

  if (outerGit) await noteRepository(outerGit.path, outerGit.workTree);
  await Promise.all(known.map(noteSetting));
  let left = limit;
  while (next.length > 0 && left >= 0) {
    const level = next;
    next = [];
    await Promise.all(level.slice(0, left).map(search));
    left -= level.length;
  }
  found.isComplete = left >= 0;
  if (!found.isComplete) {
    warn(
      'sandbox_search_incomplete',
      `Only the nearest ${limit} shared folders were searched. Settings further down are neither protected nor reported, and sockets there are not hidden.`,
    );
  }
  return found;
}

function couldHideSettings(folder: string, error: unknown): boolean {
  // A name that is not UTF-8 is listed with replacement characters, and then is not found.
  if (codeOf(error) === 'ENOENT') return folder.includes('\uFFFD');
  // The agent can change the mode of this user's folders, but not that of another user's.
  const owner = look(folder)?.uid;
  return codeOf(error) !== 'ENOTDIR' && (owner === undefined || owner === process.getuid?.());
}

async function entryAt(path: string): Promise<Entry | undefined> {
  const stats = await lstat(path, { bigint: true }).catch(() => undefined);
  // A link that is deleted and made again can get the same inode, so a link is told apart by its change time.
  return stats && { inode: stats.isSymbolicLink() ? stats.ctimeNs : stats.ino, isLink: stats.isSymbolicLink() };
}
