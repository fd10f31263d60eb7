import { spawn } from 'node:child_process';
import { mkdir, readFile, rename } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { acquireFileLock } from '../../process/file-lock.js';
import { ignore } from '../../support/cleanup.js';
import { ifMissing } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { WorkspaceError } from '../errors.js';

export const RECORD_FILE = 'workspace.json';
export const TREE = 'tree';
export const LOCK = 'lock';
export const REMOVED_PREFIX = '.removed-';
/** Looking at a lock takes it for a moment, so it must be found taken several times to count as held. */
const LOCK_TRIES = 5;

const absolutePath = z.string().startsWith('/');
const recordSchema = z.object({
  version: z.literal(1),
  project: absolutePath,
  /** The folder that was copied: the project, or the top of its repository. */
  top: absolutePath,
  agent: z.string(),
  label: z.string().optional(),
  createdAt: z.string(),
  protectedNames: z.array(z.string()),
  /** From `project`. */
  overlays: z.array(z.string()),
  /** From the copy of `top`: the git folders, and the ignored folders beside the project. */
  gitFolders: z.array(z.string()),
  ignoredFolders: z.array(z.string()),
  /** A link out of the project that was followed, though an agent may have planted it. */
  doubtfulLink: z.string().optional(),
  /** A digest of each ref that the copy began with. */
  refs: z.array(z.string()),
  failedCheck: z.object({ exitCode: z.number() }).optional(),
});
export type CopyRecord = z.infer<typeof recordSchema>;

export type Release = () => Promise<void>;

/** A copy of a project, in a folder of its own that also has its record. */
export class PrivateCopy {
  /** Nothing if the copy is gone, or was never finished. */
  static async read(folder: string): Promise<PrivateCopy | undefined> {
    const text = await readFile(join(folder, RECORD_FILE), 'utf8').catch(ifMissing);
    if (text === undefined) return undefined;
    try {
      return new PrivateCopy(folder, recordSchema.parse(JSON.parse(text)));
    } catch (cause) {
      const message = `The record of the private copy in ${quote(folder)} is damaged, or from a later release. Upgrade acp-host, or take your files from there.`;
      throw new WorkspaceError('workspace_unreadable', message, [], { cause });
    }
  }

  readonly id: string;
  readonly project: string;
  readonly createdAt: string;
  readonly agent: string;
  /** The copy of `project`, on the host. */
  readonly path: string;
  /** The copy of the whole repository. It is `path`, or a folder above it. */
  readonly top: string;
  /** Holds the copy and all that belongs to it. No sandbox sees it. */
  readonly folder: string;
  readonly protectedNames: readonly string[];
  /** Ignored folders that were not copied. `path` is from `project`. */
  readonly overlays: readonly { readonly path: string; readonly upper: string; readonly work: string }[];
  readonly record: CopyRecord;

  constructor(folder: string, record: CopyRecord) {
    this.id = basename(folder);
    this.project = record.project;
    this.createdAt = record.createdAt;
    this.agent = record.agent;
    this.top = placeOfTree(folder, record.top);
    this.path = join(this.top, relative(record.top, record.project));
    this.folder = folder;
    this.protectedNames = record.protectedNames;
    this.overlays = record.overlays.map((path, index) => ({
      path,
      upper: join(folder, 'overlays', `${index}`, 'upper'),
      work: join(folder, 'overlays', `${index}`, 'work'),
    }));
    this.record = record;
  }

  /** Until it has its record, a folder is a copy that was cut short, and holds nobody's work. */
  save(): Promise<void> {
    return writeFileAtomic(join(this.folder, RECORD_FILE), `${JSON.stringify(this.record)}\n`, { mode: 0o600 });
  }

  /** Remembers how the latest `verify` ended, for whoever applies the work later. The caller holds the copy. */
  async noteCheck(exitCode: number): Promise<void> {
    if (exitCode === (this.record.failedCheck?.exitCode ?? 0)) return;
    this.record.failedCheck = exitCode === 0 ? undefined : { exitCode };
    await this.save();
  }

  /** For a live session, or one operation from outside. It rejects if another has the copy. */
  async hold(tries?: number): Promise<Release> {
    const release = await holdFolder(this.folder, tries);
    // A resume gives the ID of a copy that is gone to a fresh one, which has other work.
    const present = await PrivateCopy.read(this.folder).catch(ignore);
    if (present?.createdAt === this.createdAt) return release;
    await release();
    throw copyIsGone(this.id);
  }

  /** The caller holds the copy. */
  remove(): Promise<void> {
    return removeFolder(this.folder);
  }
}

/** The copy keeps the folder's name, which tools take for the project's. */
export function placeOfTree(folder: string, top: string): string {
  return join(folder, TREE, basename(top));
}

export async function holdFolder(folder: string, tries = LOCK_TRIES): Promise<Release> {
  const id = basename(folder);
  await mkdir(join(folder, LOCK), { mode: 0o700 }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') throw copyIsGone(id);
    if (error.code !== 'EEXIST') throw error;
  });
  let failures = 0;
  return acquireFileLock(join(folder, LOCK), {
    onBusy(pid) {
      if (++failures < tries) return;
      const message = `The private copy ${id} is in use by process ${pid}. Close its session first.`;
      throw new WorkspaceError('workspace_in_use', message);
    },
  });
}

export function copyIsGone(id: string): WorkspaceError {
  const message = `The private copy ${id} is gone: it was discarded, or had nothing left to apply.`;
  return new WorkspaceError('workspace_gone', message);
}

/** Renames the folder at once, and deletes it in the background. */
export async function removeFolder(folder: string): Promise<void> {
  const removed = join(dirname(folder), REMOVED_PREFIX + crypto.randomUUID());
  await rename(folder, removed).then(() => deleteInBackground(removed), ifMissing);
}

/** In a process of its own, so that the host can exit. Folders can be read-only, and an overlay leaves one of mode 000. */
export function deleteInBackground(folder: string): void {
  const script = 'rm -rf -- "$0" || { chmod -R u+rwX -- "$0"; rm -rf -- "$0"; }';
  const options = { cwd: '/', env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' }, detached: true };
  spawn('/bin/sh', ['-c', script, folder], { ...options, stdio: 'ignore' })
    .on('error', ignore)
    .unref();
}
