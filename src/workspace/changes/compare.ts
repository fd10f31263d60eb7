import { existsSync } from 'node:fs';
import { quote } from '../../support/text.js';
import type { Delta, FileState } from './deltas.js';
import { onDisk, toText } from './disk.js';
import type { Entry } from './entries.js';
import { matches } from './patterns.js';
import type { Snapshot } from './scan.js';
import type { Scope } from './scopes.js';

const MAX_NAMED = 10;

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
  if (misfits.length === 0) return undefined;
  const names = misfits.slice(0, MAX_NAMED).map(({ path }) => quote(toText(path)));
  return names.join(', ') + (misfits.length > MAX_NAMED ? ` and ${misfits.length - MAX_NAMED} more` : '');
}
