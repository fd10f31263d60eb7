import { join } from 'node:path';
import { entriesOf, look } from '../../sandbox/files/trace-path.js';
import { createBreather } from './breather.js';
import type { RunGit } from './run-git.js';

const LARGE_ENTRIES = 1000;
const LARGE_BYTES = 16 * 2 ** 20;
const MAX_OVERLAYS = 32;

/** The folders below `top` that git ignores whole, so that no file that is added there would count as a change. */
export async function listIgnoredFolders(top: string, git: RunGit): Promise<string[]> {
  try {
    const listed = await git(top, ['ls-files', '--others', '--ignored', '--exclude-standard', '--directory', '-z']);
    // That list also has folders whose present files all happen to be ignored.
    const folders = listed.filter((path) => path.endsWith('/')).map((path) => `./${path.slice(0, -1)}`);
    return (await git(top, ['check-ignore', '--stdin', '-z'], folders)).map((path) => join(top, path));
  } catch {
    // Without a repository that git accepts, everything is copied.
    return [];
  }
}

/** Renaming a folder fails in an overlay, so only those that are slow to copy get one. */
export async function chooseOverlays(ignored: readonly string[], signal?: AbortSignal): Promise<string[]> {
  const breathe = createBreather(signal);
  const chosen: string[] = [];
  for (const folder of ignored) {
    if (chosen.length < MAX_OVERLAYS && suitsOverlay(folder)) chosen.push(folder);
    await breathe();
  }
  return chosen;
}

/** A folder of checkouts is copied, since their git folders need correcting, and commits in them are work. */
function suitsOverlay(top: string): boolean {
  const folders = [top];
  let [count, bytes] = [0, 0];
  for (const folder of folders) {
    const entries = entriesOf(folder);
    if (entries.some(({ name }) => name === '.git')) return false;
    count += entries.length;
    if (count >= LARGE_ENTRIES) return true;
    for (const entry of entries) {
      if (entry.isDirectory()) folders.push(join(folder, entry.name));
      else bytes += look(join(folder, entry.name))?.size ?? 0;
    }
  }
  return bytes >= LARGE_BYTES;
}
