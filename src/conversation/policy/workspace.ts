import type { Dirent } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, join, resolve, sep } from 'node:path';
import { realLocation, segmentsBelow, unnormalizedJoin } from '../../support/paths.js';

/** How many folders are searched for links out of protected ones. With more, no file is known to be ordinary. */
const MAX_FOLDERS = 250_000;
/** Some agents expand a tilde or a variable, take a URL, trim blanks or remove backslashes before they open a path. */
const AMBIGUOUS = /^(~|file:|\s|\$\{|\$HOME\b)|\s$|\\/i;
/** Only in capitals, since web frameworks name folders such as `$id`. */
const LEADING_VARIABLE = /^\$[A-Z_][A-Z\d_]*\//;

export interface Workspace {
  readonly cwd: string;
  /** More folders that belong to it, by their real paths. */
  readonly additionalDirectories?: readonly string[];
  /** Files and folders in which an edit can run a program, or give an agent more rights. */
  readonly protectedNames: readonly string[];
  /** The hooks and settings of the repository that a folder is in, wherever git's configuration puts them. */
  gitControlFiles(folder: string): Promise<string[]>;
  /** Its paths mean nothing on this machine, so they can be judged only as text. */
  readonly isRemote?: boolean;
}

export function rootsOf({ cwd, additionalDirectories = [] }: Workspace): string[] {
  return [cwd, ...additionalDirectories];
}

/** Looks at the workspace as it is now, and returns the test of whether a path is an ordinary file of it. */
export async function ordinaryFileTest(workspace: Workspace): Promise<(path: string) => Promise<boolean>> {
  const { cwd, isRemote } = workspace;
  const names = new Set(workspace.protectedNames.map(folded));
  const targets = isRemote ? [] : await findProtectedTargets(workspace, names);
  if (!targets) return async () => false;
  const linked = targets.map((target) => folded(target + sep));

  async function isOrdinary(path: string): Promise<boolean> {
    if (AMBIGUOUS.test(path) || LEADING_VARIABLE.test(path)) return false;
    // Some agents tidy a path first, and others leave `..` to the system.
    const tidied = resolve(cwd, path);
    if (isRemote && path.split('/').includes('..')) return false;
    const landings = isRemote
      ? [tidied]
      : [await realLocation(tidied), await realLocation(unnormalizedJoin(cwd, path))];
    if (landings.some((landing) => linked.some((target) => folded(landing + sep).startsWith(target)))) return false;
    if (!isRemote && (await Promise.all(landings.map(isHardLink))).includes(true)) return false;
    const routes = [
      ...landings.map((landing) => namesOnWayTo(landing, workspace)),
      namesOnWayTo(tidied, workspace) ?? [],
    ];
    return routes.every((segments) => segments?.every((segment) => !names.has(folded(segment))));
  }
  return (path) => isOrdinary(path).catch(() => false);
}

/** Its other names cannot be found, and may be anywhere, as in pnpm's store. */
async function isHardLink(path: string): Promise<boolean> {
  const stats = await stat(path).catch(() => undefined);
  return stats?.isFile() === true && stats.nlink > 1;
}

/** Judges an absolute path by its text alone. */
export function hasOrdinaryName(path: string, workspace: Workspace): boolean {
  return namesOnWayTo(path, workspace)?.every((name) => !workspace.protectedNames.includes(name)) ?? false;
}

/** The names that lead from the workspace's folders to a path, or nothing if the path is outside them all. */
function namesOnWayTo(path: string, { cwd, additionalDirectories = [] }: Workspace): string[] | undefined {
  const inCwd = segmentsBelow(cwd, path);
  if (inCwd) return inCwd;
  // An additional folder's own name counts, so that adding `../other/.git` opens nothing.
  const names = additionalDirectories.flatMap((folder) => {
    const segments = segmentsBelow(folder, path);
    return segments ? [basename(folder), ...segments] : [];
  });
  return names.length > 0 ? names : undefined;
}

/** Settings can be links to places with ordinary names, such as `.claude/settings.json` to `config/claude.json`. */
async function findProtectedTargets(workspace: Workspace, names: ReadonlySet<string>): Promise<string[] | undefined> {
  const roots = rootsOf(workspace);
  const targets = new Set<string>();
  let level = roots.map((folder) => ({ folder, isProtected: false }));
  async function protect(path: string): Promise<void> {
    const target = await realLocation(path).catch(() => path);
    if (!targets.has(target)) level.push({ folder: target, isProtected: true });
    targets.add(target);
  }
  const protectGit = async (folder: string) => Promise.all((await workspace.gitControlFiles(folder)).map(protect));

  await Promise.all(roots.map(protectGit));
  for (let left = MAX_FOLDERS; level.length > 0; ) {
    const current = level;
    left -= current.length;
    if (left < 0) return undefined;
    level = [];
    await Promise.all(
      current.map(async ({ folder, isProtected: inside }) => {
        for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
          if (entry.name === '.git' && !roots.includes(folder)) await protectGit(folder);
          if (entry.isFile()) continue;
          const path = join(folder, entry.name);
          const isProtected = inside || names.has(folded(entry.name));
          if (entry.isDirectory() && !isBulk(folder, entry)) level.push({ folder: path, isProtected });
          if (entry.isSymbolicLink() && isProtected) await protect(path);
        }
      }),
    );
  }
  return [...targets];
}

/** These are large, and hold no settings. */
function isBulk(folder: string, { name }: Dirent): boolean {
  return name === 'node_modules' || (name === 'objects' && basename(folder) === '.git');
}

/** The file systems of macOS take many spellings for one name. */
function folded(name: string): string {
  return name
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .toLowerCase();
}
