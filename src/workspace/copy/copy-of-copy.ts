import { execFile } from 'node:child_process';
import { join, relative } from 'node:path';
import { promisify } from 'node:util';
import { isWithin } from '../../sandbox/files/mounts.js';
import { look } from '../../sandbox/files/trace-path.js';
import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { WorkspaceError } from '../errors.js';
import type { PrivateCopy } from './private-copy.js';

/** Where `source` has a path of its original. Without a source, that is the path itself. */
export function placeIn(source: PrivateCopy | undefined, path: string): string {
  return source ? join(source.top, relative(source.record.top, path)) : path;
}

/** The source lacks the files of its overlays, so a copy of it must have the same overlays. */
export function inheritOverlays(source: PrivateCopy, excluded: readonly string[], isForSandbox: boolean): string[] {
  const folders = source.overlays
    .map(({ path }) => join(source.project, path))
    .filter((folder) => !excluded.some((path) => isWithin(path, folder)));
  const unusable = folders.find((folder) => !isForSandbox || excluded.some((path) => isWithin(folder, path)));
  if (unusable === undefined) return folders;
  throw invalidOptions(
    `${quote(unusable)} was not copied, since the sandbox shows it as an overlay. Use the sandbox, and exclude all of that folder or none of it.`,
  );
}

/** Call it once the files are copied. A file that vanishes is passed over, so a source that was removed would go unnoticed. */
export async function finishCopyOf(source: PrivateCopy, copy: PrivateCopy, signal?: AbortSignal): Promise<void> {
  for (const { path, upper } of copy.overlays) {
    const from = source.overlays.find((overlay) => overlay.path === path)?.upper;
    // An overlay records deletions as devices and extended attributes, which Node cannot copy.
    const options = { env: { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' }, signal };
    if (from) await promisify(execFile)('cp', ['-a', '--', `${from}/.`, upper], options);
  }
  assertPresent(source);
}

export function assertPresent({ top }: PrivateCopy): void {
  if (!look(top))
    throw new WorkspaceError(
      'workspace_gone',
      'What was to be copied has been discarded. Keep it until the copy is made.',
    );
}
