import { dirname, join, relative, resolve } from 'node:path';
import { placesOnWay, tracePath } from '../../sandbox/files/trace-path.js';
import type { Contents, Delta } from '../changes/deltas.js';
import { toText } from '../changes/disk.js';
import { refusalOf } from '../errors.js';
import { parentsOf } from '../merge/folder.js';
import { findProtectedTargets, folded } from '../protected-paths.js';

interface Folders {
  readonly project: string;
  readonly path: string;
  readonly protectedNames: readonly string[];
}

/** Whether the delta's path is one of `paths`, or lies in one. */
export function isAmong(paths: readonly string[], { path }: Delta): boolean {
  const text = toText(path);
  return paths.some((named) => text === named || text.startsWith(`${named}/`));
}

/** Refuses changes to files through which a program could run later, and to links that lead to or from such files. */
export async function assertUnprotected(deltas: readonly Delta[], folders: Folders, contents: Contents): Promise<void> {
  if (deltas.length === 0) return;
  const names = new Set(['.git', ...folders.protectedNames].map(folded));
  const { project } = folders;
  const targets = new Set<string>();
  /** A link in one of these places decides which file a protected name means. */
  const onWay = new Set<string>();
  let isComplete = true;
  // The project shows what is protected now, and the copy what would be afterwards.
  for (const root of [project, folders.path]) {
    const found = await findProtectedTargets([root], names);
    isComplete &&= found !== undefined;
    for (const target of found ?? []) {
      const path = folded(relative(root, target));
      targets.add(path);
      for (const parent of parentsOf(path)) onWay.add(parent);
      const trace = tracePath(target);
      for (const place of trace ? placesOnWay(trace) : []) onWay.add(folded(relative(root, place)));
    }
  }

  function isProtected(text: string): boolean {
    const path = folded(text);
    const isInTarget = targets.has('') || [path, ...parentsOf(path)].some((place) => targets.has(place));
    return isInTarget || path.split('/').some((name) => names.has(name));
  }

  async function isStandIn({ path, before, after }: Delta): Promise<boolean> {
    if (before?.kind !== 'link' && after?.kind !== 'link') return false;
    if (onWay.has(folded(toText(path)))) return true;
    if (after?.kind !== 'link') return false;
    const destination = resolve(dirname(join(project, toText(path))), (await contents.read(after)).toString());
    return isProtected(relative(project, destination));
  }

  const refused: string[] = [];
  for (const delta of deltas)
    if (!isComplete || isProtected(toText(delta.path)) || (await isStandIn(delta))) refused.push(delta.path);
  if (refused.length === 0) return;
  const problem = isComplete
    ? 'The agent changed protected files, which can make a program run'
    : 'There are too many folders to tell whether these files are protected';
  throw refusalOf('workspace_protected', problem, refused, 'Read the changes, then name each in `allow` or `exclude`.');
}
