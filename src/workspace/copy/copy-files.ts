import { chmodSync, constants, mkdirSync, utimesSync } from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { look } from '../../sandbox/files/trace-path.js';
import { codeOf } from '../../support/errors.js';
import { formatBytes, quote } from '../../support/text.js';
import type { SeenFiles } from '../changes/disk.js';
import { WorkspaceError } from '../errors.js';
import { createBreather } from './breather.js';
import { copyInThreads } from './copy-threads.js';
import { copyLink } from './links.js';
import type { CopyProgress } from './options.js';
import { type Entry, MAX_ENTRIES, type Survey } from './survey.js';

const MAX_BYTES = 10 * 2 ** 30;
const PROGRESS_MS = 100;
const MAX_NAMED = 5;

/** Bytes do not count where the file system can share them between the original and the copy. */
export async function assertWithinLimits(survey: Survey, project: string, scratch: string): Promise<void> {
  const hasTooMany = survey.entries.length > MAX_ENTRIES;
  if (!hasTooMany && (survey.bytes <= MAX_BYTES || (await canReflink(survey, scratch)))) return;
  const limit = hasTooMany ? `${MAX_ENTRIES.toLocaleString('en')} files` : formatBytes(MAX_BYTES);
  const { paths, advice } = nameLargest(survey, project, hasTooMany);
  const message = `${quote(survey.root.from)} is too large for a private copy: the limit is ${limit}. ${advice}`;
  throw new WorkspaceError('workspace_too_large', message, paths);
}

/** The largest entries of the project's folder, and of the folders above it. */
export function nameLargest(survey: Survey, project: string, byCount = false): { paths: string[]; advice: string } {
  const copy = survey.placeOf(project) ?? project;
  const totals = new Map<string, number>();
  for (const { to, size } of survey.entries) {
    const name = /^(\.\.\/)*[^/]*/.exec(relative(copy, `${to}`))?.[0];
    if (name && !name.endsWith('..')) totals.set(name, (totals.get(name) ?? 0) + (byCount ? 1 : size));
  }
  const largest = [...totals].sort(([, one], [, other]) => other - one).slice(0, MAX_NAMED);
  const named = largest.map(([name, total]) => `${quote(name)} (${byCount ? `${total} files` : formatBytes(total)})`);
  const advice = `The largest are ${named.join(', ')}. Leave some out with isolate: { exclude } (--isolate-exclude).`;
  return { paths: largest.map(([name]) => name), advice };
}

async function canReflink({ entries }: Survey, scratch: string): Promise<boolean> {
  const largest = entries.reduce((one, other) => (other.size > one.size ? other : one));
  const trial = join(scratch, 'reflink');
  try {
    await copyFile(largest.from, trial, constants.COPYFILE_FICLONE_FORCE);
    return true;
  } catch {
    return false;
  } finally {
    await rm(trial, { force: true });
  }
}

/** Resolves to the files that were copied just as the survey saw them, by their paths in the original. */
export async function copyFiles(
  survey: Survey,
  onProgress?: (progress: CopyProgress) => void,
  signal?: AbortSignal,
): Promise<SeenFiles> {
  const breathe = createBreather(signal);
  for (const entry of survey.entries) {
    if (entry.kind === 'folder') mkdirSync(entry.to, { recursive: true });
    else if (entry.kind === 'link') await copyLink(entry, survey).catch((error) => unlessDeleted(entry, error));
    const pause = breathe();
    if (pause) await pause;
  }
  const files = survey.entries.filter(({ kind }) => kind === 'file');
  const progress = { files: 0, totalFiles: files.length, bytes: 0, totalBytes: survey.bytes };
  let reportDueMs = 0;
  const seen = new Map<string, Entry>();
  function count(batch: readonly Entry[], wasAsListed: readonly boolean[] = []): void {
    for (const [index, entry] of batch.entries())
      if (wasAsListed[index] && typeof entry.from === 'string') seen.set(entry.from, entry);
    progress.files += batch.length;
    for (const { size } of batch) progress.bytes += size;
    if (performance.now() < reportDueMs && progress.files < files.length) return;
    reportDueMs = performance.now() + PROGRESS_MS;
    onProgress?.({ ...progress });
  }
  count([]);
  await copyInThreads(files, survey.isForSandbox, count, signal);
  return seen;
}

/** The user's own programs go on working, and may have deleted it. */
function unlessDeleted({ from }: Entry, error: unknown): void {
  if (codeOf(error) !== 'ENOENT' || look(`${from}`)) throw error;
}

/** It comes last, since writing in a folder changes its time, and needs the right to. */
export async function finishFolders({ entries }: Survey): Promise<void> {
  const breathe = createBreather();
  for (const folder of entries.filter(({ kind }) => kind === 'folder').reverse()) {
    utimesSync(folder.to, folder.atimeMs / 1000, folder.mtimeMs / 1000);
    // The folder may be another user's, while its copy is ours.
    chmodSync(folder.to, (folder.mode & 0o7777) | 0o500);
    await breathe();
  }
}
