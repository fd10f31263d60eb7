import { mkdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';
import { findWorkTree } from '../../sandbox/files/git.js';
import { isWithin } from '../../sandbox/files/mounts.js';
import { realOf } from '../../sandbox/files/trace-path.js';
import { CodedError, codeOf, invalidOptions, messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { SeenFiles } from '../changes/disk.js';
import { WorkspaceError } from '../errors.js';
import { assertWithinLimits, copyFiles, finishFolders, nameLargest } from './copy-files.js';
import { assertPresent, finishCopyOf, inheritOverlays, placeIn } from './copy-of-copy.js';
import { detachGit } from './detach-git.js';
import { chooseOverlays, listIgnoredFolders } from './ignored-folders.js';
import type { CopyOptions } from './options.js';
import { readRefs } from './other-work.js';
import { PrivateCopy, placeOfTree, TREE } from './private-copy.js';
import { findGit } from './run-git.js';
import { Survey } from './survey.js';

export interface CopyOrder extends CopyOptions {
  readonly project: string;
  readonly top: string;
  readonly agent: string;
  readonly label?: string;
  /** Another copy of the project, whose files are taken in place of the project's. */
  readonly source?: PrivateCopy;
  /** A time since which the files to be copied have been as the project had them. Default: now. */
  readonly createdAt?: string;
  readonly protectedNames: readonly string[];
  readonly writableRoots: readonly string[];
  /** Such a copy may have overlays, and gets no file that the sandbox would hide. */
  readonly isForSandbox: boolean;
  readonly signal: AbortSignal | undefined;
}

/** The folder to copy for a project: its whole repository, unless that is one for the files in HOME. */
export function findTop(project: string, home: string, store: string): string {
  const homes = [home, homedir()].map(realOf);
  const holdsHome = (folder: string): boolean => homes.some((one) => isWithin(folder, one));
  if (holdsHome(project))
    throw invalidOptions(
      `isolate would copy your whole home folder with ${quote(project)}. Work in a project's folder.`,
    );
  const checkout = findWorkTree(project, []);
  const top = checkout && !holdsHome(checkout) ? checkout : project;
  if (isWithin(top, store))
    throw invalidOptions(
      `isolate would keep its copy inside the project, in ${quote(store)}. Set XDG_STATE_HOME to a folder outside.`,
    );
  return top;
}

/** Fills `folder`, which the caller holds. The copy lasts only once the caller has saved it. */
export async function makeCopy(folder: string, order: CopyOrder): Promise<{ copy: PrivateCopy; seen: SeenFiles }> {
  const { project, top, agent, label, source, signal, createdAt = new Date().toISOString() } = order;
  if (source && order.isForSandbox) assertFitsSandbox(source);
  const git = await findGit([top, ...order.writableRoots], signal);
  const excluded = (order.exclude ?? []).map((path) => resolveExcluded(path, order));
  const root = { from: placeIn(source, top), to: placeOfTree(folder, top) };
  let survey: Survey | undefined;
  try {
    await mkdir(join(folder, TREE));
    const ignored = !source && (order.isForSandbox || top !== project) ? await listIgnoredFolders(top, git) : [];
    const overlays = await planOverlays(folder, ignored, excluded, order);
    const skipped = new Set([...excluded, ...overlays].map((path) => placeIn(source, path)));
    survey = new Survey(root, skipped, order.isForSandbox, signal);
    await survey.run();
    await assertWithinLimits(survey, placeIn(source, project), folder);
    const seen = await copyFiles(survey, order.onProgress, signal);
    await detachGit(survey, git);
    const gitFolders = survey.gitFolders.map(({ to }) => to);
    const copy = new PrivateCopy(folder, {
      version: 1,
      project,
      top,
      agent,
      label,
      createdAt,
      protectedNames: [...order.protectedNames],
      overlays: overlays.map((path) => relative(project, path)),
      gitFolders: gitFolders.map((path) => relative(root.to, path)),
      ignoredFolders:
        source?.record.ignoredFolders ??
        ignored.filter((path) => !isWithin(project, path)).map((path) => relative(top, path)),
      doubtfulLink: source?.record.doubtfulLink ?? survey.doubtfulLinks[0],
      refs: await readRefs(root.to, gitFolders),
    });
    for (const { path, upper, work } of copy.overlays)
      for (const made of [join(copy.path, path), upper, work]) await mkdir(made, { recursive: true });
    await finishFolders(survey);
    if (source) await finishCopyOf(source, copy, signal);
    return { copy, seen };
  } catch (error) {
    signal?.throwIfAborted();
    if (source) assertPresent(source);
    throw copyFailed(error, dirname(folder), survey && nameLargest(survey, placeIn(source, project)).advice);
  }
}

export function assertFitsSandbox({ record: { doubtfulLink } }: PrivateCopy): void {
  if (doubtfulLink === undefined) return;
  throw invalidOptions(
    `The copy has what ${quote(doubtfulLink, 1000)} leads to, which the sandbox would hide. Use a copy or a snapshot that was made for the sandbox.`,
  );
}

/** An error that already names its cause and remedy stays as it is. */
export function copyFailed(cause: unknown, store: string, advice = ''): unknown {
  if (cause instanceof CodedError || codeOf(cause) === 'invalid_options') return cause;
  const isFull = /^(ENOSPC|EDQUOT)$/.test(`${codeOf(cause)}`) || messageOf(cause).includes('No space left');
  const message = isFull
    ? `The disk of ${quote(store)} is too full for a private copy. Make room, or set XDG_STATE_HOME to another disk. ${advice}`
    : `The private copy could not be made: ${quote(messageOf(cause), 1000)}. Fix that, or leave the path out with isolate: { exclude } (--isolate-exclude).`;
  return new WorkspaceError('workspace_copy_failed', message.trim(), [], { cause });
}

function resolveExcluded(path: string, { project, top }: CopyOrder): string {
  const excluded = resolve(project, path);
  if (isWithin(top, excluded) && !isWithin(excluded, project) && !path.includes('*')) return excluded;
  throw invalidOptions(
    `isolate.exclude takes paths of files and folders in the project, with no "*", not ${quote(path)}.`,
  );
}

async function planOverlays(
  folder: string,
  ignored: readonly string[],
  excluded: readonly string[],
  { project, source, isForSandbox, signal }: CopyOrder,
): Promise<string[]> {
  if (source) return inheritOverlays(source, excluded, isForSandbox);
  if (!isForSandbox) return [];
  // An overlay shows the whole folder, so it cannot leave out a part.
  const isWhole = (path: string): boolean => !excluded.some((one) => isWithin(one, path) || isWithin(path, one));
  const candidates = ignored.filter((path) => path !== project && isWithin(project, path) && isWhole(path));
  const chosen = await chooseOverlays(candidates, signal);
  if (chosen.length === 0) return [];
  const { canOverlay } = await import('../../sandbox/can-overlay.js');
  return (await canOverlay(project, folder)) ? chosen : [];
}
