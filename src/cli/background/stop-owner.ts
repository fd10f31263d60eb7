import { setTimeout as sleep } from 'node:timers/promises';
import { identityOf } from '../../process/file-lock.js';
import { codeOf } from '../../support/errors.js';
import { stopSignal } from '../interrupts.js';
import type { Owner } from '../session-files.js';

const GRACE_MS = 30_000;
const POLL_MS = 20;

/** Resolves once the owner has gone. It gets time to cancel its turn and close its agent, and is then killed. */
export async function stopOwner({ pid, identity }: Owner): Promise<void> {
  const isAlive = (): boolean => identityOf(pid) === identity;
  const send = (signal: NodeJS.Signals): void => {
    try {
      if (isAlive()) process.kill(pid, signal);
    } catch (error) {
      if (codeOf(error) !== 'ESRCH') throw error;
    }
  };
  send('SIGTERM');
  for (const killAt = performance.now() + GRACE_MS; isAlive(); await sleep(POLL_MS)) {
    stopSignal.throwIfAborted();
    if (performance.now() > killAt) send('SIGKILL');
  }
}
