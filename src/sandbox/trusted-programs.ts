import { delimiter, isAbsolute } from 'node:path';
import { findProgram } from '../support/find-program.js';
import { isWithin } from './files/mounts.js';
import { placesOnWay, realOf, type Trace, tracePath } from './files/trace-path.js';

/** Finds a program for the host itself to run. It skips what an agent may have written, as in `node_modules/.bin`. */
export async function findTrustedProgram(name: string, writableRoots: readonly string[]): Promise<string | undefined> {
  const realRoots = writableRoots.map(realOf);
  for (const folder of (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)) {
    const found = await findProgram(name, folder);
    const trace = found && tracePath(found);
    if (trace && !passesThrough(trace, realRoots)) return found;
  }
  return undefined;
}

export function passesThrough(trace: Trace, folders: readonly string[]): boolean {
  return placesOnWay(trace).some((step) => folders.some((folder) => isWithin(folder, step)));
}
