import { delimiter, isAbsolute } from 'node:path';
import { findProgram } from '../support/find-program.js';
import { isWithin } from './files/mounts.js';
import { type Trace, tracePath } from './files/trace-path.js';

/** Finds a program for the host itself to run. It skips what an agent may have written, as in `node_modules/.bin`. */
export async function findTrustedProgram(name: string, writableRoots: readonly string[]): Promise<string | undefined> {
  const realRoots = writableRoots.map((root) => tracePath(root)?.real ?? root);
  for (const folder of (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) {
    const found = await findProgram(name, folder);
    const trace = found && tracePath(found);
    if (trace && !passesThrough(trace, realRoots)) return found;
  }
  return undefined;
}

/** Whoever can change a link on the way decides where a path leads. */
export function passesThrough({ real, links }: Trace, folders: readonly string[]): boolean {
  return [real, ...links.map(({ path }) => path)].some((step) => folders.some((folder) => isWithin(folder, step)));
}
