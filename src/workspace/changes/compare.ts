import { existsSync } from 'node:fs';
import { type Delta, type FileState, nameFiles } from './deltas.js';
import { isSettled, onDisk, toText } from './disk.js';
import type { Entry } from './entries.js';
import { matches } from './patterns.js';
import type { Snapshot } from './scan.js';
import type { Scope } from './scopes.js';

export interface Difference extends Delta {
  readonly before?: Entry;
  readonly after?: Entry;
}

export function differ(before: FileState | undefined, after: FileState | undefined): boolean {
  return before !== after && (before?.id !== after?.id || before?.mode !== after?.mode || before?.kind !== after?.kind);
}

export function byPath(one: Delta, other: Delta): number {
  return one.path < other.path ? -1 : 1;
}

export function compare(root: string, start: Snapshot, end: Snapshot): Difference[] {
  const found: Difference[] = [];
  for (const folder of new Set([...start.keys(), ...end.keys()])) {
    const [was, is] = [start.get(folder)?.files, end.get(folder)?.files];
    if (isUnknown(folder, start) || isUnknown(folder, end)) continue;
    const prefix = folder.slice(root.length);
    was?.forEach((before, name) => {
      const after = is?.get(name);
      if (differ(before, after)) found.push({ path: prefix + name, before, after });
    });
    is?.forEach((after, name) => {
      if (!was?.has(name)) found.push({ path: prefix + name, after });
    });
  }
  return found.sort(byPath);
}

/** Whether the folder, or one above it, could not be listed. Its files would seem to be created or deleted. */
function isUnknown(folder: string, snapshot: Snapshot): boolean {
  for (let end = folder.length - 1; end > 0; end = folder.lastIndexOf('/', end - 1)) {
    const nearest = snapshot.get(folder.slice(0, end + 1));
    if (nearest) return nearest.isUnlisted === true;
  }
  return false;
}

/** The paths of the files that seem created, but are older than the start and were not moved from a recorded place. */
export function findMovedIn(found: readonly Difference[], startMs: number): Set<string> {
  const recorded = new Set(found.map(({ before }) => before?.ino));
  const isForeign = ({ bornMs, ino }: Entry): boolean =>
    bornMs > 0 && isSettled({ ctimeMs: bornMs }, startMs) && !recorded.has(ino);
  return new Set(found.filter(({ before, after }) => !before && after && isForeign(after)).map(({ path }) => path));
}

/** A patch has the bytes on disk, while `git apply` first runs a file through its filter, and minds its name's case. */
export function nameMisfits(root: string, start: Snapshot, deltas: readonly Delta[]): string | undefined {
  const created = new Set(deltas.filter(({ before }) => !before).map(({ path }) => toText(path).toLowerCase()));
  const misfits = deltas.filter(({ path, after }) => {
    const whole = root + path;
    let scope: Scope | undefined;
    for (let end = whole.lastIndexOf('/'); !scope && end > 0; end = whole.lastIndexOf('/', end - 1))
      scope = start.get(whole.slice(0, end + 1))?.scope;
    const changedCase = !after && created.has(toText(path).toLowerCase());
    return matches(scope?.filtered, whole) || (changedCase && (scope?.ignoresCase || existsSync(onDisk(whole))));
  });
  return misfits.length > 0 ? nameFiles(misfits) : undefined;
}
