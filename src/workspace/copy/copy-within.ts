import { closeSync, constants, fstatSync, mkdirSync, openSync, readlinkSync, utimesSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { isWithin } from '../../sandbox/files/mounts.js';
import { codeOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { WorkspaceError } from '../errors.js';
import { copyLink } from './links.js';
import type { Entry, Survey } from './survey.js';

/**
 * Copies a folder in which a sandboxed agent is at work, and takes no file from outside `roots`. The agent could
 * otherwise put a link in a file's place after the survey, and so have the host fetch what the sandbox hides.
 */
export async function copyWithin(survey: Survey, roots: readonly string[], signal?: AbortSignal): Promise<void> {
  for (const entry of survey.entries) {
    signal?.throwIfAborted();
    try {
      if (entry.kind === 'folder') mkdirSync(entry.to, { recursive: true });
      else if (entry.kind === 'link') await copyLink(entry, survey);
      else await copyOpenFile(entry, roots);
    } catch (error) {
      // The agent may have deleted the file.
      if (codeOf(error) !== 'ENOENT') throw error;
    }
  }
}

async function copyOpenFile({ from, to, atimeMs, mtimeMs }: Entry, roots: readonly string[]): Promise<void> {
  const descriptor = openSync(from, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    // The sandbox exists only on Linux, where this path names the very file that is open.
    const opened = `/proc/self/fd/${descriptor}`;
    const real = readlinkSync(opened);
    if (!fstatSync(descriptor).isFile() || !roots.some((root) => isWithin(root, real))) {
      const message = `The private copy was not made, because ${quote(`${from}`)} leads out of the sandboxed folder. Remove the link, or exclude it.`;
      throw new WorkspaceError('workspace_copy_failed', message);
    }
    await copyFile(opened, to, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
    utimesSync(to, atimeMs / 1000, mtimeMs / 1000);
  } finally {
    closeSync(descriptor);
  }
}
