import { lstat, readdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { segmentsBelow } from '../../support/paths.js';
import type { Workspace } from './workspace.js';

const MAX_ENTRIES = 50_000;
/** The rest of `.git` also changes when git only reads, as the index does, or when an agent makes a checkpoint. */
const WATCHED_IN_GIT = /^(config|HEAD|hooks(\/.*)?|refs(\/(heads|tags)(\/.*)?)?)$/;
/** What an agent writes for itself in its folder, as opposed to its settings. */
const STATE = /^(plans|projects|sessions|session-state|tmp|logs?|cache|node_modules)$|\.(log|jsonl|lock|db|sqlite)\b/;

export interface RecentChange {
  readonly path: string;
  readonly changedAtMs: number;
  readonly isFolder: boolean;
}

/**
 * Finds what last changed at one of the wanted times, by the change time, which no program can set back. A deletion
 * shows only in its folder, so a folder is listed if nothing that is in it accounts for its change. No link is followed.
 */
export async function findRecentChanges(
  workspace: Workspace,
  home: string,
  isWanted: (timeMs: number) => boolean,
): Promise<RecentChange[]> {
  const found = new Map<string, RecentChange>();
  const folders: { root: string; path: string }[] = [];
  // Installed packages come last, so that they cannot use up the limit.
  const packages: typeof folders = [];
  let entriesLeft = MAX_ENTRIES;

  async function visit(root: string, path: string): Promise<void> {
    const stats = await lstat(workspace.onDisk(path)).catch(() => undefined);
    if (!stats) return;
    if (isWanted(stats.ctimeMs) || isWanted(stats.birthtimeMs)) found.delete(dirname(path));
    const segments = segmentsBelow(root, path) ?? [];
    if (isBookkeeping(segments, workspace) || (path !== root && isStateInHome(path, stats.isDirectory()))) return;
    const isFolder = stats.isDirectory();
    // Lock files come and go in these.
    const isBusy = isFolder && workspace.protectedNames.includes(basename(path));
    if (isWanted(stats.ctimeMs) && !isBusy) found.set(path, { path, changedAtMs: stats.ctimeMs, isFolder });
    if (isFolder) (basename(path) === 'node_modules' ? packages : folders).push({ root, path });
  }

  function isStateInHome(path: string, isFolder: boolean): boolean {
    const name = basename(path);
    if (dirname(path) !== home || !name.startsWith('.') || name === '.git') return false;
    return isFolder || workspace.protectedNames.some((own) => name.startsWith(`${own}.`));
  }

  for (const root of workspace.roots) await visit(root, root);
  while (entriesLeft > 0) {
    const folder = folders.shift() ?? packages.shift();
    if (!folder) break;
    const names = (await readdir(workspace.onDisk(folder.path)).catch(() => [])).slice(0, entriesLeft);
    entriesLeft -= names.length;
    await Promise.all(names.map((name) => visit(folder.root, join(folder.path, name))));
  }
  return [...found.values()];
}

function isBookkeeping(segments: readonly string[], { protectedNames }: Workspace): boolean {
  const index = segments.findIndex((name) => protectedNames.includes(name));
  const inside = segments.slice(index + 1);
  if (index < 0 || inside.length === 0) return false;
  return segments[index] === '.git' ? !WATCHED_IN_GIT.test(inside.join('/')) : inside.some((name) => STATE.test(name));
}
