import { isUtf8 } from 'node:buffer';
import type { ChangedFile } from '../../protocol/items.js';
import { type PrivateGit, toText } from './private-git.js';

export const MAX_PATCH_BYTES = 16 * 2 ** 20;
/** Only a file that is exactly the same counts as renamed. Looking for similar ones takes quadratic time. */
const FIND_RENAMES = '--find-renames=100%';
const KINDS: Readonly<Record<string, ChangedFile['changeKind']>> = { A: 'created', D: 'deleted', R: 'renamed' };

export interface Comparison {
  readonly git: PrivateGit;
  /** The workspace's path from the top of the work tree. */
  readonly segments: readonly string[];
  readonly trees: readonly [start: string, end: string];
}

export async function listChanges(comparison: Comparison): Promise<ChangedFile[]> {
  const fields = (await comparison.git.list(diffArguments(comparison, FIND_RENAMES, '--name-status', '-z'))).values();
  const nextPath = (): string => toText(fields.next().value ?? '');
  const changes: ChangedFile[] = [];
  for (const status of fields) {
    const changeKind = KINDS[status.charAt(0)] ?? 'modified';
    const previous = changeKind === 'renamed' && { previousPath: nextPath() };
    changes.push({ path: nextPath(), changeKind, ...previous });
  }
  return changes;
}

/** Rejects if the patch is too large, or needs a file that was only hashed. */
export async function makePatch(comparison: Comparison, changes: readonly ChangedFile[]): Promise<string> {
  const { git } = comparison;
  const renames = hasFolderInPlaceOfRename(changes) ? '--no-renames' : FIND_RENAMES;
  const diff = (): Promise<string> =>
    git.run(diffArguments(comparison, renames, '--patch', '--binary'), { maxBytes: MAX_PATCH_BYTES });
  const isText = (bytes: string): boolean => isUtf8(Buffer.from(bytes, 'latin1'));
  const patch = await diff();
  if (isText(patch)) return toText(patch);

  // A string cannot carry text in another encoding, so those files get git's form for binary ones.
  await git.setDiffs('binary');
  const binary = byFile(await diff().finally(() => git.setDiffs('text where possible')));
  const mixed = byFile(patch)
    .map((section, index) => (isText(section) ? section : binary[index]))
    .join('');
  if (!isText(mixed)) throw new Error('A link has a target that is not UTF-8.');
  return toText(mixed);
}

/** `git apply` refuses to write below a link that is renamed away, though not below one that is deleted. */
function hasFolderInPlaceOfRename(changes: readonly ChangedFile[]): boolean {
  const renamed = new Set(changes.flatMap(({ previousPath }) => previousPath ?? []));
  return changes.some(({ path }) => [...path.matchAll(/\//g)].some(({ index }) => renamed.has(path.slice(0, index))));
}

function diffArguments({ segments, trees }: Comparison, ...format: string[]): string[] {
  const relative = segments.length > 0 ? [`--relative=${segments.join('/')}/`] : [];
  return ['diff-tree', '-r', ...relative, ...format, ...trees];
}

function byFile(patch: string): string[] {
  return patch.split(/(?<=\n)(?=diff --git )/);
}
