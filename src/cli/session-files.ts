import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { holdersOf } from '../process/file-lock.js';
import { sha256 } from '../support/digest.js';
import { socketFolder } from '../support/socket-folder.js';

/** The process that keeps a named session in the background. */
export interface Owner {
  readonly pid: number;
  /** Tells it from a later process with the same PID. */
  readonly identity: string;
  readonly socket: string;
  readonly keyFile: string;
}

/** `file` is a named session's record, here and below. */
export function lockOf(file: string): string {
  return `${file}.lock`;
}

/** The owner is the living holder of the session's lock that has a key. A run in the foreground has none. */
export function findOwner(file: string): Owner | undefined {
  return holdersOf(lockOf(file))
    .map((identity) => ownerOf(file, identity))
    .find(({ keyFile }) => existsSync(keyFile));
}

export function ownerOf(file: string, identity: string): Owner {
  const keyFile = join(lockOf(file), `key-${identity}`);
  return { pid: Number.parseInt(identity, 10), identity, socket: socketOf(identity), keyFile };
}

/** A process owns one session. With a name of its own, its socket is never confused with that of the next owner. */
export function socketOf(identity: string): string {
  return join(socketFolder(), `${Number.parseInt(identity, 10)}-${sha256(identity).slice(0, 16)}`);
}
