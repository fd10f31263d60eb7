import { mkdir, symlink } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { containedPath } from '../../installations/contained-path.js';
import { AcpRegistryError } from '../../installations/errors.js';
import { quote } from '../../support/text.js';
import type { Job } from './options.js';
import { SizeCounter } from './size-counter.js';

export const MAX_PATH_LENGTH = 1024;

/**
 * Keeps an archive inside its folder and its limits. Symbolic links are made last, so no entry is ever written
 * through one.
 */
export class ArchiveGuard {
  readonly #payload: string;
  readonly #counter: SizeCounter;
  readonly #folders = new Set(['.']);
  readonly #links = new Map<string, string>();

  constructor({ payload, limits }: Job) {
    this.#payload = payload;
    this.#counter = new SizeCounter(limits);
  }

  /** Checks and counts an entry before it is written. Returns its path within the folder. */
  admit(name: string, bytes: number): string {
    const path = this.contain(name);
    this.#counter.addEntry(bytes);
    for (let folder = posix.dirname(path); !this.#folders.has(folder); folder = posix.dirname(folder)) {
      this.#folders.add(folder);
      this.#counter.addEntry();
    }
    if (name.endsWith('/')) this.#folders.add(path);
    return path;
  }

  contain(name: string): string {
    if (name.length > MAX_PATH_LENGTH) throw unsafeEntry(name, `has a path of over ${MAX_PATH_LENGTH} characters`);
    const path = containedPath(name);
    if (path === undefined) throw unsafeEntry(name, 'leads out of its folder');
    return path;
  }

  addLink(path: string, target: string): void {
    if (target.length > MAX_PATH_LENGTH) throw unsafeEntry(path, 'is a link with too long a target');
    // Once normalized, a target has `..` only at its start, so it goes up through real folders, never through a link.
    const plain = posix.normalize(target);
    if (posix.isAbsolute(plain) || containedPath(posix.join(posix.dirname(path), plain)) === undefined) {
      throw unsafeEntry(path, `is a link to ${quote(target)}, outside its folder`);
    }
    this.#links.set(path, plain);
  }

  async createLinks(): Promise<void> {
    // All parent folders are made first, so creating a link fails if another link would lie beneath it.
    for (const path of this.#links.keys()) await mkdir(dirname(join(this.#payload, path)), { recursive: true });
    for (const [path, target] of this.#links) await symlink(target, join(this.#payload, path));
  }
}

/** Drops set-ID bits and others' right to write, and keeps a file readable by its owner. */
export function safeMode(mode: number): number {
  return mode & 0o111 ? 0o755 : 0o644;
}

export function unsafeEntry(name: string, reason: string): AcpRegistryError {
  const message = `The archive was refused: its entry ${quote(name)} ${reason}. Tell its publisher.`;
  return new AcpRegistryError('registry_archive_unsafe', message);
}
