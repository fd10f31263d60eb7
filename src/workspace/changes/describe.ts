import { isUtf8 } from 'node:buffer';
import { writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { ChangedFile } from '../../protocol/items.js';
import type { Copies } from './copies.js';
import type { Delta, FileState } from './deltas.js';
import { toText } from './disk.js';
import type { PrivateGit } from './private-git.js';

const MAX_PATCH_BYTES = 16 * 2 ** 20;
const MAX_COMPARED_BYTES = 256 * 2 ** 20;

/** Only a file that is exactly the same counts as renamed. Looking for similar ones takes quadratic time. */
export function listChanges(deltas: readonly Delta[]): ChangedFile[] {
  const sources = new Map<string, string>();
  const moved = new Set<string>();
  // Among equal files, those that kept their name are paired first.
  for (const nameOf of [(path: string) => posix.basename(path), () => '']) {
    const keyOf = (path: string, { kind, id }: FileState): string => `${kind} ${id} ${nameOf(path)}`;
    const deleted = new Map<string, string[]>();
    for (const { path, before, after } of deltas.toReversed()) {
      if (!before || after || moved.has(path)) continue;
      const paths = deleted.get(keyOf(path, before)) ?? [];
      deleted.set(keyOf(path, before), paths);
      paths.push(path);
    }
    for (const { path, before, after } of deltas) {
      const source = after && !before && !sources.has(path) ? deleted.get(keyOf(path, after))?.pop() : undefined;
      if (source === undefined) continue;
      sources.set(path, source);
      moved.add(source);
    }
  }
  return deltas
    .filter(({ path }) => !moved.has(path))
    .map(({ path, before, after }): ChangedFile => {
      const source = sources.get(path);
      if (source !== undefined) return { path: toText(path), changeKind: 'renamed', previousPath: toText(source) };
      return { path: toText(path), changeKind: before ? (after ? 'modified' : 'deleted') : 'created' };
    });
}

/** Rejects if the patch is too large, or needs content that was not kept. */
export async function makePatch(
  deltas: readonly Delta[],
  copies: Copies,
  git: PrivateGit,
  signal: AbortSignal | undefined,
): Promise<string> {
  const input = await blobStream(deltas, copies, signal);
  return git.withScratch(async (scratch) => {
    const env = { GIT_OBJECT_DIRECTORY: scratch };
    const treeOf = async (side: 'before' | 'after'): Promise<string> => {
      const call = { env: { ...env, GIT_INDEX_FILE: join(scratch, side) }, signal };
      const lines = deltas.map(({ path, [side]: state }) => (state ? `${modeOf(state)} ${state.id}\t${path}\0` : ''));
      await git.run(['update-index', '-z', '--index-info'], { ...call, input: lines.join('') });
      return (await git.run(['write-tree'], call)).trim();
    };
    await git.run(['fast-import', '--quiet', '--depth=0'], { env, input, signal });
    const trees = [await treeOf('before'), await treeOf('after')];
    const renames = hasFolderInPlaceOfFile(deltas) ? '--no-renames' : '--find-renames=100%';
    const diff = (...settings: string[]): Promise<string> =>
      git.run([...settings, 'diff-tree', '-r', renames, '--patch', '--binary', ...trees], {
        env,
        signal,
        maxBytes: MAX_PATCH_BYTES,
      });
    const isText = (bytes: string): boolean => isUtf8(Buffer.from(bytes, 'latin1'));
    const patch = await diff();
    if (isText(patch)) return toText(patch);

    // A string cannot carry text in another encoding, so those files get git's form for binary ones.
    await writeFile(join(scratch, 'attributes'), '* -diff\n');
    const binary = byFile(await diff('-c', `core.attributesFile=${join(scratch, 'attributes')}`));
    const mixed = byFile(patch)
      .map((section, index) => (isText(section) ? section : binary[index]))
      .join('');
    if (!isText(mixed)) throw new Error('A link has a target that is not UTF-8.');
    return toText(mixed);
  });
}

/** The contents of both sides, as `git fast-import` reads them. */
async function blobStream(deltas: readonly Delta[], copies: Copies, signal: AbortSignal | undefined): Promise<Buffer> {
  const states = deltas.flatMap(({ before, after }) => [before ?? [], after ?? []].flat());
  const ids = [...new Set(states.map(({ id }) => id))];
  const size = ids.reduce((sum, id) => sum + (copies.sizeOf(id) ?? Number.POSITIVE_INFINITY), 0);
  if (size > MAX_COMPARED_BYTES || states.some(({ isKept }) => !isKept)) throw new Error('The files are too large.');
  const parts: Buffer[] = [];
  for (const id of ids) {
    signal?.throwIfAborted();
    const bytes = await copies.read(id);
    parts.push(Buffer.from(`blob\ndata ${bytes.length}\n`), bytes, Buffer.from('\n'));
  }
  return Buffer.concat(parts);
}

function modeOf({ kind, mode }: FileState): string {
  if (kind === 'link') return '120000';
  return mode & 0o100 ? '100755' : '100644';
}

/** `git apply` refuses to write below a link that is renamed away, though not below one that is deleted. */
function hasFolderInPlaceOfFile(deltas: readonly Delta[]): boolean {
  const gone = new Set(deltas.filter(({ after }) => !after).map(({ path }) => path));
  return deltas.some(({ path }) => [...path.matchAll(/\//g)].some(({ index }) => gone.has(path.slice(0, index))));
}

function byFile(patch: string): string[] {
  return patch.split(/(?<=\n)(?=diff --git )/);
}
