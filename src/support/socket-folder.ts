import { lstatSync, mkdirSync, realpathSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { CodedError } from './errors.js';

/**
 * Holds the sockets of the user's background sessions. No variable moves it, so that every sandbox knows what to
 * cover, whatever its own variables are. The path is also short, as that of a socket must be.
 */
export function socketFolder(): string {
  return join(realpathSync('/tmp'), `acp-host-sockets-${process.getuid?.()}`);
}

/** Makes that folder if it is missing. Anyone can make a folder there, so it throws unless this one is the user's alone. */
export function claimSocketFolder(): string {
  const folder = socketFolder();
  if (!lstatSync(folder, { throwIfNoEntry: false })) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stats = lstatSync(folder);
  if (stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0) {
    // Cleaners of /tmp go by age.
    utimesSync(folder, new Date(), new Date());
    return folder;
  }
  throw new CodedError(
    'socket_folder_unsafe',
    `${folder} is for the sockets of background sessions, but it is not a folder that only you can open. Remove it, or have its owner do so.`,
  );
}
