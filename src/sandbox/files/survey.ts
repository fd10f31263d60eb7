import { lstat, readdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { realLocation } from '../../support/paths.js';
import { listControlFiles, listGitFolders } from './git.js';

export const MAX_FOLDERS = 20_000;

export interface Entry {
  readonly inode: bigint;
  readonly isLink: boolean;
}

/** What in the shared folders could act later, outside the sandbox. */
export interface Survey {
  /** Agents' settings, and git's hooks and config, by path. */
  readonly settings: Map<string, Entry>;
  readonly gitFolders: Map<string, Entry>;
  readonly sockets: string[];
  /** False if there were too many folders to search. */
  isComplete: boolean;
}

export interface SurveyScope {
  readonly roots: readonly string[];
  /** The workspace's git folder, if it lies outside. */
  readonly outerGit?: { readonly path: string; readonly workTree: string };
  readonly settingsNames: ReadonlySet<string>;
}

interface Folder {
  readonly path: string;
  readonly isSettings: boolean;
}

/** Searches the roots, nearest folders first. It follows no link, and skips `node_modules`. */
export async function survey({ roots, outerGit, settingsNames }: SurveyScope): Promise<Survey> {
  const found: Survey = { settings: new Map(), gitFolders: new Map(), sockets: [], isComplete: true };
  let next: Folder[] = roots.map((path) => ({ path, isSettings: false }));

  async function noteSetting(path: string): Promise<void> {
    const entry = found.settings.has(path) ? undefined : await entryAt(path);
    if (!entry) return;
    found.settings.set(path, entry);
    // A mount cannot cover a link, so what the link leads to is protected.
    const real = await realLocation(path).catch(() => path);
    if (real !== path) await noteSetting(real);
    else if (!entry.isLink && roots.some((root) => path.startsWith(`${root}/`))) next.push({ path, isSettings: true });
  }

  async function noteRepository(root: string, workTree: string): Promise<void> {
    for (const folder of listGitFolders(root)) {
      const entry = await entryAt(folder);
      if (entry) found.gitFolders.set(folder, entry);
      await Promise.all((await listControlFiles(folder, workTree)).map(noteSetting));
    }
  }

  async function search({ path: folder, isSettings }: Folder): Promise<void> {
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      const { name } = entry;
      const isNamed = name === '.git' || settingsNames.has(name);
      if (entry.isFile() && !isNamed) continue;
      const path = join(folder, name);
      if (entry.isSocket()) found.sockets.push(path);
      else if (name === '.git' && entry.isDirectory()) await noteRepository(path, dirname(path));
      else if (isSettings ? entry.isSymbolicLink() : isNamed) await noteSetting(path);
      else if (entry.isDirectory() && name !== 'node_modules') next.push({ path, isSettings });
    }
  }

  if (outerGit) await noteRepository(outerGit.path, outerGit.workTree);
  for (let left = MAX_FOLDERS; next.length > 0 && found.isComplete; ) {
    const level = next;
    next = [];
    found.isComplete = level.length <= left;
    await Promise.all(level.slice(0, left).map(search));
    left -= level.length;
  }
  return found;
}

async function entryAt(path: string): Promise<Entry | undefined> {
  const stats = await lstat(path, { bigint: true }).catch(() => undefined);
  // A link cannot be covered by a mount. One that is made anew can get the old one's inode, but not its time.
  return stats && { inode: stats.isSymbolicLink() ? stats.ctimeNs : stats.ino, isLink: stats.isSymbolicLink() };
}
