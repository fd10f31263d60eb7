import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { CodedError, codeOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { type CopyLayout, recoverProject, WayBack, type WayBackOptions } from '../way-back/way-back.js';
import { CopyHandle } from './copy-handle.js';
import { assertFitsSandbox, type CopyOrder, copyFailed, makeCopy } from './make-copy.js';
import { holdFolder, LOCK, PrivateCopy, type Release, removeFolder } from './private-copy.js';
import { newCopyId, readStore, type Store } from './store.js';

export interface CopyRequest extends CopyOrder {
  readonly store: Store;
  readonly warn: Warn;
  /** While the copy is held, `apply()` writes to this folder in place of the project. */
  readonly appliesTo?: string;
  /** The copy in which the conversation has worked so far. */
  readonly earlier?: { readonly id: string; readonly isFork: boolean };
}

/** Gives a session a copy that it alone holds. A fresh one keeps an earlier ID, since agents file conversations by folder. */
export async function openCopy(request: CopyRequest): Promise<CopyHandle> {
  const { store, earlier, project, writableRoots, warn, signal } = request;
  const options = { writableRoots, warn };
  const layoutOf = (copy: PrivateCopy): CopyLayout => ({ ...copy, project: request.appliesTo ?? project });
  let folder: string | undefined;
  let release: Release | undefined;
  let wayBack: WayBack | undefined;
  let isFresh = false;
  try {
    await tidy(request, options);
    [folder, release] = await claim(request);
    let copy = await PrivateCopy.read(folder);
    if (copy) {
      assertCanGoOn(copy, request);
      wayBack = await WayBack.open(layoutOf(copy), { ...options, signal });
    } else {
      isFresh = true;
      if (earlier) await clearOut(folder);
      // An apply that was cut short must not be copied half done.
      await recoverProject(store.path, project, signal);
      const made = await makeCopy(folder, request);
      copy = made.copy;
      wayBack = await WayBack.start(layoutOf(copy), { ...options, signal }, made.seen);
    }
    const handle = new CopyHandle(copy, options);
    await handle.keepFor(wayBack, release);
    if (isFresh) await copy.save();
    return handle;
  } catch (error) {
    await wayBack?.close().catch(ignore);
    if (isFresh && folder) await removeFolder(folder).catch(ignore);
    await release?.();
    throw signal?.aborted ? error : copyFailed(error, store.path);
  }
}

async function tidy({ store, project, earlier }: CopyRequest, options: WayBackOptions): Promise<void> {
  for (const copy of await readStore(store))
    if (copy.project === project && copy.id !== earlier?.id)
      await new CopyHandle(copy, { ...options, warn: ignore }).settleAfterKill();
}

async function claim(request: CopyRequest): Promise<[folder: string, release: Release]> {
  const { store, earlier, warn } = request;
  const folder = join(store.path, earlier?.id ?? newCopyId());
  await mkdir(folder, { recursive: true, mode: 0o700 });
  try {
    return [folder, await holdFolder(folder)];
  } catch (error) {
    if (!earlier?.isFork || codeOf(error) !== 'workspace_in_use') throw error;
    const message = `The private copy ${earlier.id} is in use, so this fork has a fresh one, without the changes that were not applied.`;
    warn('workspace_fresh', message);
    return claim({ ...request, earlier: undefined });
  }
}

async function clearOut(folder: string): Promise<void> {
  for (const name of await readdir(folder)) if (name !== LOCK) await rm(join(folder, name), { recursive: true });
}

function assertCanGoOn(copy: PrivateCopy, { project, isForSandbox }: CopyRequest): void {
  if (copy.project !== project)
    throw new CodedError(
      'resume_mismatch',
      `The private copy ${copy.id} is one of ${quote(copy.project)}. Resume it there.`,
    );
  if (isForSandbox) assertFitsSandbox(copy);
  const [overlay] = copy.overlays;
  if (!overlay || isForSandbox) return;
  throw new CodedError(
    'resume_mismatch',
    `The private copy ${copy.id} has ${quote(overlay.path)} only in the sandbox. Resume it there, or first apply or discard it.`,
  );
}
