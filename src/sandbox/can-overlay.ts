import { execFile } from 'node:child_process';
import { chmod, mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ignore } from '../support/cleanup.js';
import { bubblewrapArguments, findBubblewrap, PROBE_TIMEOUT_MS } from './bubblewrap.js';
import { Mounts } from './files/mounts.js';
import { mountSystem } from './files/system.js';
import { identityInside } from './home/identity.js';

/**
 * Whether a sandbox can show a folder of `project` under an overlay whose changes are kept in `folder`, which must exist.
 * That depends on bubblewrap, the kernel and both file systems, so it is tried.
 */
export async function canOverlay(project: string, folder: string): Promise<boolean> {
  const trial = await mkdtemp(join(folder, 'trial-'));
  const [upper, work] = [join(trial, 'upper'), join(trial, 'work')];
  try {
    await Promise.all([mkdir(upper), mkdir(work)]);
    const mounts = new Mounts();
    mountSystem(mounts);
    mounts.add({ kind: 'overlay', path: '/tmp/trial', lower: project, upper, work });
    const flags = bubblewrapArguments(mounts.list(), identityInside({}), '/');
    const bwrap = await findBubblewrap([project, folder]);
    await promisify(execFile)(bwrap, [...flags, '/bin/sh', '-c', `: >/tmp/trial/${crypto.randomUUID()}`], {
      env: {},
      timeout: PROBE_TIMEOUT_MS,
    });
    return true;
  } catch {
    return false;
  } finally {
    // The kernel leaves a folder of mode 000 there.
    await chmod(join(work, 'work'), 0o700).catch(ignore);
    await rm(trial, { recursive: true, force: true });
  }
}
