import { type Dirent, lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import type { OnDisk } from '../../support/paths.js';

const MAX_LINKS = 40;

export interface Trace {
  readonly real: string;
  readonly stats: Stats;
  /** The links that lead there. The sandbox needs them too, or the path would not work inside. */
  readonly links: readonly { readonly path: string; readonly target: string }[];
}

/** Like `realpath` for an absolute path, but also tells which links it passed. Returns nothing if the path leads nowhere. */
export function tracePath(path: string, onDisk: OnDisk = (same) => same): Trace | undefined {
  const links: { path: string; target: string }[] = [];
  const segments = path.split('/');
  let real = '/';
  for (let segment = segments.shift(); segment !== undefined; segment = segments.shift()) {
    const next = segment === '..' ? dirname(real) : join(real, segment);
    const stats = next === real ? undefined : look(onDisk(next));
    if (next !== real && (!stats || links.length > MAX_LINKS)) return undefined;
    if (!stats?.isSymbolicLink()) {
      real = next;
      continue;
    }
    const target = readlinkSync(onDisk(next));
    links.push({ path: next, target });
    segments.unshift(...target.split('/'));
    if (isAbsolute(target)) real = '/';
  }
  const stats = look(onDisk(real));
  return stats && { real, stats, links };
}

export const realOf = (path: string): string => tracePath(path)?.real ?? path;

/** Whoever can change one of these decides what a path leads to. */
export function placesOnWay({ real, links }: Pick<Trace, 'real' | 'links'>): string[] {
  return [real, ...links.map(({ path }) => path)];
}

/** `lstat`, with nothing for a path that is missing or closed to this user. */
export function look(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}
