import { lstatSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Warn } from '../../support/codes.js';
import { claimSocketFolder, socketFolder } from '../../support/socket-folder.js';
import { quote } from '../../support/text.js';
import type { CopyView } from '../copy-view.js';
import { refusedPath } from '../errors.js';
import { findWorkTree } from './git.js';
import { isWithin, type Mount, type Mounts } from './mounts.js';
import { type Trace, tracePath } from './trace-path.js';

/** Covers the paths in `sandbox.hide`, and notices when a cover no longer holds. */
export class HiddenPaths {
  /** What each of the caller's paths led to at the opening. Nothing for one that was missing. */
  readonly #found = new Map<string, Trace | undefined>();
  readonly #warn: Warn;
  readonly #copy: CopyView | undefined;

  constructor(paths: readonly string[], workspace: string, warn: Warn, copy?: CopyView) {
    this.#copy = copy;
    this.#warn = warn;
    for (const given of paths) {
      // Other paths start at the current folder, but `.env` most likely means the workspace's. Hiding both is safe.
      const places = [resolve(workspace, given), resolve(given)];
      for (const place of places) this.#found.set(place, this.#trace(place));
      if (!places.some((place) => this.#found.get(place)))
        warn('sandbox_path_not_hidden', `${quote(given)} does not exist, so it cannot be hidden. Check the path.`);
    }
  }

  /** Ignore rules for git, which cannot add a hidden file and would fail at `git add -A`. */
  ignoreRules(closed: readonly string[]): string {
    const rules = [...this.#found.values()].flatMap((trace) => {
      const top = trace && findWorkTree(dirname(trace.real), closed);
      return top
        ? `\n/${relative(top, trace.real)
            .replace(/[\\*?[ ]/g, '\\$&')
            .replaceAll('\n', '?')}`
        : [];
    });
    return rules.join('');
  }

  /** Call it when all else is mounted. `shared` are the mounts that the caller asked for. */
  cover(mounts: Mounts, shared: readonly Mount[]): void {
    const hidden = [...this.#found.values()].filter((trace) => trace !== undefined);
    for (const { real, stats } of hidden) {
      const clash = shared.find(({ kind, path }) => (kind === 'read' || kind === 'write') && isWithin(real, path));
      if (clash)
        throw refusedPath(`${quote(clash.path)} is shared, but sandbox.hide covers it. Leave out one or the other.`);
      for (const place of placesShowing(real, mounts)) {
        if (mounts.above(place)?.kind === 'closed') continue;
        pinFoldersAbove(place, mounts);
        mounts.removeWithin(place);
        mounts.add({ kind: stats.isDirectory() ? 'closed' : 'hidden', path: place });
      }
    }
  }

  /** The kernel drops a cover when the file under it is replaced from outside, as some editors do when they save. */
  reportUncovered(mounts: Mounts): void {
    for (const [path, before] of this.#found) {
      const now = this.#trace(path);
      if (!now || now.stats.ino === before?.stats.ino || !mounts.accessTo(dirname(now.real))) continue;
      this.#warn(
        'sandbox_path_not_hidden',
        `${quote(path)} was ${before ? 'replaced' : 'created'} during the session, so the agent can read it. Open a new session to hide it.`,
      );
    }
  }

  #trace(path: string): Trace | undefined {
    const trace = tracePath(path, this.#copy?.onDisk);
    return trace && { ...trace, real: this.#copy?.toCopy(trace.real) ?? trace.real };
  }
}

/** Through a background session's socket, an agent could approve its own actions. Call it when all else is mounted. */
export function coverSessionSockets(mounts: Mounts): void {
  const folder = socketFolder();
  for (const place of placesShowing(folder, mounts)) {
    const shown = mounts.above(place);
    if (shown?.kind === 'closed') continue;
    if (shown?.path === place)
      throw refusedPath(
        `${quote(place)} is for the sockets of background sessions, which no sandbox may see. Choose another.`,
      );
    // It must exist now, or the sandbox would see it when a later session makes it.
    claimSocketFolder();
    pinFoldersAbove(place, mounts);
    mounts.removeWithin(place);
    mounts.add({ kind: 'closed', path: place });
  }
}

/** The paths inside at which the host's `real`, or a part of it, can be read. */
function placesShowing(real: string, mounts: Mounts): string[] {
  return mounts.list().flatMap((mount) => {
    if (mount.kind !== 'read' && mount.kind !== 'write') return [];
    const onHost = mount.source ?? mount.path;
    // A writable folder that comes from elsewhere is the sandbox's own, such as the private HOME.
    if (isWithin(real, onHost)) return mount.kind === 'write' && mount.source ? [] : [mount.path];
    const place = join(mount.path, relative(onHost, real));
    return isWithin(onHost, real) && mounts.above(place) === mount ? [place] : [];
  });
}

/** A mount point cannot be renamed. Otherwise the agent could move the secret to where the next session shows it. */
export function pinFoldersAbove(place: string, mounts: Mounts): void {
  for (let path = dirname(place); mounts.above(path)?.path !== path && mounts.accessTo(path); path = dirname(path)) {
    if (mounts.accessTo(path) === 'write')
      mounts.add({ kind: 'write', path, inode: lstatSync(path, { bigint: true, throwIfNoEntry: false })?.ino });
  }
}
