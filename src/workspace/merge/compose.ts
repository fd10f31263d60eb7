import type { Delta, FileState } from '../changes/deltas.js';

export function reverse(deltas: readonly Delta[]): Delta[] {
  return deltas.map(({ path, before, after }) => ({ path, before: after, after: before }));
}

/** One delta for each path, from its first state in these lists to its last. A path that ends as it began has none. */
export function compose(lists: readonly (readonly Delta[])[]): Delta[] {
  const byPath = new Map<string, Delta>();
  for (const delta of lists.flat())
    byPath.set(delta.path, { ...(byPath.get(delta.path) ?? delta), after: delta.after });
  return [...byPath.values()]
    .filter(({ before, after }) => !isSameState(before, after))
    .sort((one, other) => (one.path < other.path ? -1 : 1));
}

export function isSameState(one: FileState | undefined, other: FileState | undefined): boolean {
  return one?.kind === other?.kind && one?.id === other?.id && (one?.kind === 'link' || one?.mode === other?.mode);
}
