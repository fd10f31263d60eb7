// With a private copy, the mounts are planned on the copy's own paths, where the host can look at the files.
// The last step moves them to the project's path.
import { lstatSync } from 'node:fs';
import { quote } from '../../support/text.js';
import type { CopyView } from '../copy-view.js';
import { refusedPath } from '../errors.js';
import { pinFoldersAbove } from './hidden-paths.js';
import { isWithin, type Mount, Mounts } from './mounts.js';
import type { SharedPaths } from './shared-paths.js';
import { tracePath } from './trace-path.js';

/** Whatever the caller shares of the project is taken from the copy. */
export function shareFromCopy({ home, mounts }: SharedPaths, copy: CopyView, access: 'read' | 'write'): SharedPaths {
  const fromCopy = mounts.flatMap((mount): Mount[] => {
    const path = copy.toCopy(mount.path);
    if (path === mount.path) return [mount];
    if (mount.kind !== 'read' && mount.kind !== 'write') return [];
    // The agent may have put a link there since, which must not decide what is shared.
    if (tracePath(path)?.real === path)
      return [{ kind: mount.kind, path, inode: lstatSync(path, { bigint: true }).ino }];
    if (mount.kind === access && path !== copy.shown.path) return [];
    if (mount.kind === 'read' && copy.overlayAt(path)) return [{ ...mount, path, source: mount.path }];
    throw refusedPath(
      `${quote(mount.path)} cannot be shared on its own, since it was not copied or has been moved in the private copy. ` +
        'Share a folder above it, or leave it out.',
    );
  });
  // A shared folder may hold the project. This keeps the later steps from taking the original for a part of it.
  const covers = copy.originals.map((path): Mount => ({ kind: 'empty', path }));
  return { workspace: copy.shown.path, home, mounts: [...fromCopy, ...covers] };
}

/** The mounts as the agent is to see them. `overlayInodes` are those of the overlays' top folders. */
export function moveToProject(planned: Mounts, copy: CopyView, overlayInodes?: ReadonlyMap<string, bigint>): Mounts {
  // Renaming a shared folder above the project would move the original.
  for (const original of copy.originals) pinFoldersAbove(original, planned);
  const moved = new Mounts();
  const isOfCopy = ({ path }: Mount): boolean => copy.toNamed(path) !== path;
  for (const mount of planned.list()) {
    const isOfOriginal = copy.toCopy(mount.path) !== mount.path;
    if (!isOfCopy(mount) && (!isOfOriginal || copy.originals.includes(mount.path)))
      moved.add(isOfOriginal ? { kind: 'empty', path: mount.path } : mount);
  }
  for (const mount of planned.list().filter(isOfCopy)) {
    const path = copy.toNamed(mount.path);
    if ((mount.kind !== 'read' && mount.kind !== 'write') || mount.source) moved.add({ ...mount, path });
    // Below an overlay's top the host knows no inode, and so could not tell if a link had misdirected the mount.
    else if (!copy.overlayAt(mount.path) || overlayInodes?.has(mount.path)) {
      const inode = overlayInodes?.get(mount.path) ?? mount.inode;
      moved.add({ kind: mount.kind, path, source: mount.path, ...(inode !== undefined && { inode }) });
    }
  }
  return moved;
}

/** It would be made in the original, and its files would count as the agent's work. */
export function assertHomeOutside(realHome: string, { shown }: CopyView): void {
  if (isWithin(shown.project, realHome))
    throw refusedPath(
      `sandbox.home ${quote(realHome)} lies in the project, which is isolated. Choose a folder outside.`,
    );
}
