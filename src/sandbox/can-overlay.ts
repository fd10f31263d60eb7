import { execFile } from 'node:child_process';
import { chmod, mkdir, mkdtemp, realpath, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { ignore } from '../support/cleanup.js';
import { bubblewrapArguments, findBubblewrap, PROBE_TIMEOUT_MS } from './bubblewrap.js';
import { Mounts } from './files/mounts.js';
import { mountSystem } from './files/system.js';
import { identityInside } from './home/identity.js';
import { holdOverlays } from './overlays.js';

/**
 * Whether a sandbox can show a folder of `project` under an overlay whose changes are kept in `folder`, which must exist.
 * That depends on bubblewrap, the kernel and both file systems, so it is tried.
 */
export async function canOverlay(project: string, folder: string): Promise<boolean> {
  const trial = await realpath(await mkdtemp(join(folder, 'trial-')));
  const [path, upper, work] = [join(trial, 'copy'), join(trial, 'upper'), join(trial, 'work')];
  const untrusted = [project, folder];
  try {
    await Promise.all([mkdir(path), mkdir(upper), mkdir(work)]);
    const overlays = [{ path: basename(project), upper, work }];
    const mounted = await holdOverlays({ project: dirname(project), path, folder: trial, overlays }, untrusted);
    await writeThrough(mounted.enter, join(path, basename(project)), untrusted).finally(mounted.release);
    return true;
  } catch {
    return false;
  } finally {
    // The kernel leaves a folder of mode 000 there.
    await chmod(join(work, 'work'), 0o700).catch(ignore);
    await rm(trial, { recursive: true, force: true });
  }
}

async function writeThrough(
  [nsenter = '', ...enter]: readonly string[],
  overlay: string,
  untrusted: readonly string[],
): Promise<void> {
  const mounts = new Mounts();
  mountSystem(mounts);
  mounts.add({ kind: 'write', path: '/tmp/trial', source: overlay });
  const flags = bubblewrapArguments(mounts.list(), identityInside({}), '/tmp/trial');
  const args = [...enter, await findBubblewrap(untrusted), ...flags, '/bin/sh', '-c', `: >${crypto.randomUUID()}`];
  await promisify(execFile)(nsenter, args, { env: {}, timeout: PROBE_TIMEOUT_MS });
}
