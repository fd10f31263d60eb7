import { dirname, isAbsolute, join, relative } from 'node:path';
import { isWithin } from '../../sandbox/files/mounts.js';
import type { Delta } from '../changes/deltas.js';
import { toBytes } from '../changes/disk.js';
import type { SnapshotStore } from '../changes/snapshot-store.js';

/** A link that names the copy's own path would dangle once the copy is gone. A relative one holds in the project too. */
export async function withRelativeLinks(
  deltas: readonly Delta[],
  copy: { readonly path: string; readonly folder: string },
  store: SnapshotStore,
): Promise<Delta[]> {
  const corrected = [...deltas];
  for (const [index, delta] of deltas.entries()) {
    if (delta.after?.kind !== 'link' || !delta.after.isKept) continue;
    const target = (await store.read(delta.after)).toString('latin1');
    if (!isAbsolute(target) || !isWithin(toBytes(copy.folder), target)) continue;
    const fromLink = relative(dirname(join(toBytes(copy.path), delta.path)), target) || '.';
    corrected[index] = { ...delta, after: { ...delta.after, id: store.keep(Buffer.from(fromLink, 'latin1')) } };
  }
  return corrected;
}
