import { mkdtemp, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { CodedError } from '../../support/errors.js';
import type { Contents, Delta, FileState } from '../changes/deltas.js';
import { toBytes } from '../changes/disk.js';
import { refusalOf, type WorkspaceError } from '../errors.js';
import { compose, isSameState } from '../merge/compose.js';
import { Folder, parentsOf } from '../merge/folder.js';
import { mergeOne } from '../merge/three-way.js';
import { CommitDraft, type Listing, SUBMODULE } from './commit-draft.js';
import type { UserRepository } from './user-repository.js';

export interface CommitRequest {
  readonly branch: string;
  readonly message: string;
  readonly deltas: readonly Delta[];
  readonly contents: Contents;
  readonly copy: { readonly project: string; readonly path: string; readonly folder: string };
}

interface Committed {
  readonly id: string;
  /** The deltas that the branch now has. */
  readonly taken: Delta[];
  /** How it differs from HEAD. */
  readonly made: Delta[];
}

/** Makes a branch from HEAD with the deltas merged in. */
export async function commitToBranch(repository: UserRepository, request: CommitRequest): Promise<Committed> {
  const scratch = await mkdtemp(join(request.copy.folder, 'commit-'));
  try {
    return await commitWith(await CommitDraft.create(repository, scratch), repository, request);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function commitWith(
  draft: CommitDraft,
  repository: UserRepository,
  { branch, message, deltas: wanted, contents, copy }: CommitRequest,
): Promise<Committed> {
  const identity = await repository.identity();
  const { top } = repository.place;
  const prefix = top === copy.project ? '' : toBytes(`${relative(top, copy.project)}/`);
  function refuseAny(paths: readonly string[], code: WorkspaceError['code'], problem: string, remedy: string): void {
    const named = [...new Set(paths)].map((path) => path.slice(prefix.length));
    if (named.length > 0) throw refusalOf(code, problem, named, remedy);
  }

  const head = await draft.list('head', [], contents);
  // As with `git add`, a new file stays out if an ignore rule names it, even one that the agent added.
  const created = wanted.filter(({ path, before }) => !before && !head.has(prefix + path));
  const ignored = await draft.ignoredIn(copy.path, created);
  const taken = wanted.filter(({ path }) => !ignored.has(path));
  const deltas = taken.map((delta) => ({ ...delta, path: prefix + delta.path }));
  const paths = deltas.map(({ path }) => path);

  const checkout = new Folder(top);
  const isSubmodule = (path: string): boolean => head.get(path)?.mode === SUBMODULE || !!checkout.stat(`${path}/.git`);
  const nested = paths.filter((path) => [path, ...parentsOf(path)].some(isSubmodule));
  const remedy = 'Apply the changes instead, or name these in `exclude`.';
  refuseAny(nested, 'workspace_commit_refused', 'These belong to a submodule or another repository', remedy);

  const before = await draft.list('before', deltas, contents);
  const after = await draft.list('after', deltas, contents);
  const filtered = await draft.filtered(deltas, top);
  refuseAny(filtered, 'workspace_commit_refused', 'Git runs a filter on these, such as Git LFS', remedy);

  const inGit = deltas.map(({ path, ...sides }) => ({
    path,
    before: sides.before && before.get(path),
    after: sides.after && after.get(path),
  }));
  const dropped = paths.filter((_, index) => deltas[index]?.after && !inGit[index]?.after);
  refuseAny(dropped, 'workspace_commit_refused', 'Git does not take these names', remedy);
  const { changes, conflicts } = await mergeWithHead(draft, head, compose([inGit]), contents);
  refuseAny(
    conflicts,
    'workspace_conflict',
    'The changes to these cannot be merged into HEAD, or build on your uncommitted work',
    'Commit your own changes to them first, or name them in `exclude`.',
  );
  if (changes.length === 0) throw new CodedError('nothing_to_commit', 'The copy has no changes that HEAD lacks.');

  const id = await draft.write(changes, message, identity);
  await repository.addBranch(branch, id);
  return { id, taken, made: changes.map((change) => ({ ...change, path: change.path.slice(prefix.length) })) };
}

/** A delta starts from the user's uncommitted file, so merging it into HEAD leaves the user's edits out. */
async function mergeWithHead(
  draft: CommitDraft,
  head: Listing,
  deltas: readonly Delta[],
  contents: Contents,
): Promise<{ changes: Delta[]; conflicts: string[] }> {
  const blobs: Contents = { read: ({ id }) => draft.readBlob(id), merge: (...sides) => contents.merge(...sides) };
  async function merge(delta: Delta, present: FileState | undefined): Promise<FileState | undefined | 'conflict'> {
    if (isSameState(present, delta.before)) return delta.after;
    const verdict = await mergeOne(delta, present && { ...present, read: () => blobs.read(present) }, blobs);
    if (verdict === 'conflict') return verdict;
    if (verdict === 'unchanged') return present;
    const { entry } = verdict;
    return entry && { kind: entry.kind, mode: entry.mode, id: await draft.addBlob(await entry.read()), isKept: true };
  }

  const changes: Delta[] = [];
  const conflicts: string[] = [];
  const files = new Set(head.keys());
  for (const delta of deltas) {
    const { path } = delta;
    const after = await merge(delta, head.get(path));
    if (after === 'conflict') conflicts.push(path);
    else if (!isSameState(head.get(path), after)) {
      changes.push({ path, before: head.get(path), after });
      if (after) files.add(path);
      else files.delete(path);
    }
  }
  // Git would silently drop a file that a folder replaces, and the other way round.
  const folders = new Set([...files].flatMap(parentsOf));
  for (const { path, after } of changes)
    if (after && (folders.has(path) || parentsOf(path).some((parent) => files.has(parent)))) conflicts.push(path);
  return { changes, conflicts };
}
