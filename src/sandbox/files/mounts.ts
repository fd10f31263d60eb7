import { lstatSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf } from '../../support/errors.js';

export type Mount =
  /** `source` is the host's path, if it differs. `inode` is set where another agent could swap the path meanwhile. */
  | { readonly kind: 'read' | 'write'; readonly path: string; readonly source?: string; readonly inode?: bigint }
  /** A folder in memory, which vanishes with the sandbox. */
  | { readonly kind: 'empty'; readonly path: string }
  /** A file or a socket that cannot be opened. `socket` is where the host found one, which may go at any moment. */
  | { readonly kind: 'hidden'; readonly path: string; readonly socket?: string }
  /** A folder that cannot be listed or entered. */
  | { readonly kind: 'closed'; readonly path: string }
  | { readonly kind: 'link'; readonly path: string; readonly target: string };

/** The file system as the agent sees it. The deepest mount above a path decides what is there. */
export class Mounts {
  readonly #byPath = new Map<string, Mount>();

  /** A later mount replaces an earlier one at the same path. */
  add(mount: Mount): void {
    this.#byPath.set(mount.path, mount);
  }

  removeWithin(folder: string): void {
    for (const path of this.#byPath.keys()) if (isWithin(folder, path)) this.#byPath.delete(path);
  }

  /** Parents before their children. */
  list(): Mount[] {
    return [...this.#byPath.values()].sort((one, other) => one.path.length - other.path.length);
  }

  above(path: string): Mount | undefined {
    return this.#byPath.get(path) ?? (path === '/' ? undefined : this.above(dirname(path)));
  }

  /** What the agent can do with the host's file at `path`, which must hold no link. */
  accessTo(path: string): 'read' | 'write' | undefined {
    const mount = this.above(path);
    return (mount?.kind === 'read' || mount?.kind === 'write') && !mount.source ? mount.kind : undefined;
  }
}

export function coversLostSocket(mount: Mount): boolean {
  try {
    if (mount.kind === 'hidden' && mount.socket) lstatSync(mount.socket);
    return false;
  } catch (error) {
    // One that is merely out of reach keeps its cover.
    return codeOf(error) === 'ENOENT';
  }
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}
