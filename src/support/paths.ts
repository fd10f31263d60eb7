import { readlink, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { ifMissing } from './errors.js';

const MAX_LINKS = 40;
const MAX_PATH_LENGTH = 4096;

/** Gives the place on this disk of a path that a sandbox shows from elsewhere. */
export type OnDisk = (path: string) => string;

/** Where a write to `path` would land: every link is followed, even one to a file that does not exist yet. */
export async function realLocation(path: string, onDisk?: OnDisk, budget = { links: MAX_LINKS }): Promise<string> {
  if (path.length > MAX_PATH_LENGTH || budget.links < 0)
    throw new Error('The path is too long, or has too many links.');
  // The system would follow a link on this disk, where the same path can be another file.
  const real = onDisk && dirname(path) !== path ? undefined : await realpath(path).catch(ifMissing);
  if (real) return real;
  const parent = await realLocation(dirname(path), onDisk, budget);
  const entry = join(parent, basename(path));
  const target = await readlink(onDisk?.(entry) ?? entry).catch(() => undefined);
  if (target === undefined) return entry;
  budget.links--;
  return realLocation(unnormalizedJoin(parent, target), onDisk, budget);
}

/** `path.join` would cancel `link/..`, which the system does not. */
export function unnormalizedJoin(folder: string, path: string): string {
  return isAbsolute(path) ? path : `${folder}${sep}${path}`;
}

/** The segments from `root` down to `path`, or nothing if `path` is not below it. */
export function segmentsBelow(root: string, path: string): string[] | undefined {
  const segments = relative(root, path).split(sep);
  return segments[0] === '' || segments[0] === '..' ? undefined : segments;
}
