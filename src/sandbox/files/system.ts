import { readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Mounts } from './mounts.js';
import { entriesOf, look } from './trace-path.js';

const SYSTEM_FOLDERS = ['/usr', '/etc', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/nix/store'];
/** Containers often keep the application here. */
const SOURCE_FOLDERS = ['/usr/src', '/usr/local/src'];
const READ_BY_OTHERS = 0o004;

export function mountSystem(mounts: Mounts): void {
  for (const path of SYSTEM_FOLDERS) {
    const stats = look(path);
    if (stats?.isSymbolicLink()) mounts.add({ kind: 'link', path, target: readlinkSync(path) });
    else if (stats) mounts.add({ kind: 'read', path });
  }
  for (const path of SOURCE_FOLDERS) if (look(path)?.isDirectory()) mounts.add({ kind: 'empty', path });
  for (const path of ['/tmp', '/var/tmp']) mounts.add({ kind: 'empty', path });
  hideRestricted('/etc', mounts);
}

/** To the kernel the agent is still the host's user, who may be root, or in a group that can read these. */
function hideRestricted(folder: string, mounts: Mounts): void {
  for (const entry of entriesOf(folder)) {
    const path = join(folder, entry.name);
    const stats = entry.isSymbolicLink() ? undefined : look(path);
    if (!stats) continue;
    const isRestricted = (stats.mode & READ_BY_OTHERS) === 0 || stats.isSocket();
    if (isRestricted) mounts.add({ kind: stats.isDirectory() ? 'empty' : 'hidden', path });
    else if (stats.isDirectory()) hideRestricted(path, mounts);
  }
}
