import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { quote } from '../support/text.js';
import { unavailable } from './errors.js';
import { type Mount, Mounts } from './files/mounts.js';
import { mountSystem } from './files/system.js';
import { type Identity, identityInside } from './home/identity.js';
import { findTrustedProgram } from './trusted-programs.js';

export const PROBE_TIMEOUT_MS = 10_000;
const INSTALL =
  'Install the package "bubblewrap", as in `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`.';
const ALLOW_NAMESPACES =
  'It needs unprivileged user namespaces. On Ubuntu 24.04 and later, give bwrap an AppArmor profile with the rule "userns,", ' +
  'or set the sysctl kernel.apparmor_restrict_unprivileged_userns to 0. A container must allow namespaces and a new /proc.';

export async function findBubblewrap(untrusted: readonly string[] = []): Promise<string> {
  if (process.platform !== 'linux')
    throw unavailable('it needs Linux', 'Run the host in a Linux virtual machine or container.');
  const found = await findTrustedProgram('bwrap', untrusted);
  if (!found) throw unavailable('bwrap is not on PATH', INSTALL);
  return found;
}

/** Rejects with `sandbox_unavailable`, and the remedy, if this machine cannot confine an agent. */
export async function probeBubblewrap(bwrap: string): Promise<void> {
  const mounts = new Mounts();
  mountSystem(mounts);
  const args = [...bubblewrapArguments(mounts.list(), identityInside({}), '/'), '/bin/sh', '-c', ':'];
  try {
    await promisify(execFile)(bwrap, args, { env: {}, timeout: PROBE_TIMEOUT_MS });
  } catch (error) {
    throw unavailable(`bwrap failed with ${quote(String(Object(error).stderr).trim())}`, ALLOW_NAMESPACES);
  }
}

/** The flags up to the program that bubblewrap is to run. */
export function bubblewrapArguments(mounts: readonly Mount[], { uid, gid }: Identity, cwd: string): string[] {
  return [
    ...['--unshare-all', '--unshare-user', '--die-with-parent', '--new-session', '--cap-drop', 'ALL'],
    ...['--uid', String(uid), '--gid', String(gid), '--proc', '/proc', '--dev', '/dev'],
    // A host that is root could otherwise write the kernel's settings, since those go by user and not by capability.
    // For other users it is left out, since a covered part of /proc stops an agent's own sandbox from mounting it anew.
    ...(process.getuid?.() === 0 ? ['--ro-bind', '/proc/sys', '/proc/sys'] : []),
    ...mounts.flatMap(flagsFor),
    ...['--remount-ro', '/', '--chdir', cwd, '--'],
  ];
}

function flagsFor(mount: Mount): string[] {
  if (mount.kind === 'empty') return ['--tmpfs', mount.path];
  if (mount.kind === 'hidden') return ['--ro-bind', '/dev/null', mount.path];
  if (mount.kind === 'closed') return ['--perms', '0000', '--tmpfs', mount.path, '--remount-ro', mount.path];
  if (mount.kind === 'link') return ['--symlink', mount.target, mount.path];
  return [mount.kind === 'read' ? '--ro-bind' : '--bind', mount.source ?? mount.path, mount.path];
}
