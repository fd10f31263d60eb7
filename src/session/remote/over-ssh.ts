import { invalidOptions } from '../../support/errors.js';
import type { Via } from './via.js';

/** A host or an alias, perhaps with a user, or the same as an `ssh://` URL with a port. */
const DESTINATION = /^(ssh:\/\/)?([\w.][\w.@+\\-]*@)?([\w.][\w.-]*(:\d+)?|\[?[\da-f]*:[\da-f:.]+\]?(:\d+)?)$/i;

/** Runs the agent on another machine, through the system's `ssh` and your SSH configuration. Pass it as `via`. */
export function overSsh(destination: string): Via {
  const isValid = typeof destination === 'string' && destination.length <= 512 && DESTINATION.test(destination);
  // The text is left out, since a mistaken one may hold a password.
  if (!isValid || /^[^:]*:\d+$/.test(destination))
    throw invalidOptions(
      'An SSH destination is HOST, USER@HOST or ssh://USER@HOST:PORT. Put all else in your SSH configuration.',
    );
  const via = (): never => {
    throw invalidOptions('Pass the result of overSsh as via, as it is. It does more than start one program.');
  };
  return Object.assign(via, { sshDestination: destination });
}

export function sshDestinationOf(via: Via & { readonly sshDestination?: string }): string | undefined {
  return via.sshDestination;
}
