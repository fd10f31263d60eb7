import { stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, resolve, sep } from 'node:path';
import type { CopyView } from '../sandbox/copy-view.js';
import { findRepository, listControlFiles } from '../sandbox/files/git.js';
import { survey } from '../sandbox/files/survey.js';
import { ignore } from '../support/cleanup.js';
import { realLocation, segmentsBelow, unnormalizedJoin } from '../support/paths.js';

/** How many folders are searched for links out of protected ones. With more, no file is known to be ordinary. */
const MAX_FOLDERS = 250_000;
/** Some agents expand a tilde or a variable, take a URL, trim blanks or remove backslashes before they open a path. */
const AMBIGUOUS = /^(~|file:|\s|\$\{|\$HOME\b)|\s$|\\/i;
/** Only in capitals, since web frameworks name folders such as `$id`. */
const LEADING_VARIABLE = /^\$[A-Z_][A-Z\d_]*\//;

export interface ProtectedFolders {
  /** The working folder, and then the additional ones, by their real paths. */
  readonly roots: readonly [string, ...string[]];
  /** Files and folders in which an edit can run a program, or give an agent more rights. */
  readonly protectedNames: readonly string[];
  /** Its paths mean nothing on this machine, so they can be judged only as text. */
  readonly isRemote: boolean;
  /** The private copy that the agent sees in place of the working folder. */
  readonly copy?: CopyView;
}

export async function ordinaryFileTest(workspace: ProtectedFolders): Promise<(path: string) => Promise<boolean>> {
  const { roots, isRemote, copy } = workspace;
  const [cwd] = roots;
  const names = new Set(workspace.protectedNames.map(folded));
  const targets = isRemote
    ? []
    : await findProtectedTargets(
        roots.map((root) => copy?.toCopy(root) ?? root),
        names,
        copy,
      );
  if (!targets) return async () => false;
  const linked = targets.map((target) => folded((copy?.toNamed(target) ?? target) + sep));

  async function isOrdinary(path: string): Promise<boolean> {
    if (AMBIGUOUS.test(path) || LEADING_VARIABLE.test(path)) return false;
    // Some agents tidy a path first, and others leave `..` to the system.
    const tidied = resolve(cwd, path);
    if (isRemote && path.split('/').includes('..')) return false;
    const landings = isRemote
      ? [tidied]
      : [await realLocation(tidied, copy?.onDisk), await realLocation(unnormalizedJoin(cwd, path), copy?.onDisk)];
    if (landings.some((landing) => linked.some((target) => folded(landing + sep).startsWith(target)))) return false;
    const files = landings.map((landing) => copy?.onDisk(landing) ?? landing);
    if (!isRemote && (await Promise.all(files.map(isHardLink))).includes(true)) return false;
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

export function hasOrdinaryName(path: string, workspace: ProtectedFolders): boolean {
  return namesOnWayTo(path, workspace)?.every((name) => !workspace.protectedNames.includes(name)) ?? false;
}

/** The names that lead from the workspace's folders to a path, or nothing if the path is outside them all. */
function namesOnWayTo(
  path: string,
  { roots: [cwd, ...additionalDirectories] }: ProtectedFolders,
): string[] | undefined {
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
export async function findProtectedTargets(
  roots: readonly string[],
  names: ReadonlySet<string>,
  copy?: CopyView,
): Promise<string[] | undefined> {
  const { GIT_CONFIG_GLOBAL, XDG_CONFIG_HOME } = process.env;
  const userConfigs = [
    GIT_CONFIG_GLOBAL || join(homedir(), '.gitconfig'),
    join(XDG_CONFIG_HOME || join(homedir(), '.config'), 'git/config'),
  ];
  const repositories = (await Promise.all(roots.map(findRepository))).filter((found) => found !== undefined);
  const ofGit = await Promise.all(repositories.map(({ own, top }) => listControlFiles(own, top, userConfigs)));
  const settingsNames = { has: (name: string) => names.has(folded(name)) };
  const found = await survey(
    { roots, settingsNames, copy, userConfigs, maxFolders: MAX_FOLDERS },
    ofGit.flat(),
    ignore,
  );
  return found.isComplete ? [...found.places] : undefined;
}

/** The file systems of macOS take many spellings for one name. */
export function folded(name: string): string {
  return name
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .toLowerCase();
}
