import { isDeepStrictEqual } from 'node:util';
import { deepFreeze } from '../../support/freeze.js';

/** Advances the revision of each entry that changed. Returns `before` itself if nothing did. */
export function revise<Entry extends { readonly revision: number }>(
  before: readonly Entry[] | undefined,
  observed: readonly Entry[],
  keyOf: (entry: Entry) => string,
): readonly Entry[] {
  const known = new Map(before?.map((entry) => [keyOf(entry), entry]));
  const after = observed.map((entry) => {
    const old = known.get(keyOf(entry));
    if (!old) return deepFreeze(entry);
    return isDeepStrictEqual(old, { ...entry, revision: old.revision })
      ? old
      : deepFreeze({ ...entry, revision: old.revision + 1 });
  });
  const unchanged = before?.length === after.length && after.every((entry, index) => entry === before[index]);
  return unchanged ? before : Object.freeze(after);
}
