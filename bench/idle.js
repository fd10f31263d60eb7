import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

const SESSIONS = 500;
const UNRELATED = 2000;
/** Lets the scans, the compiler and the collector finish with what the opening gave them. */
const SETTLE_SECONDS = 5;
const IDLE_SECONDS = 20;

/**
 * Runs one host for each of these bench folders, all at once, so that they scan the same processes.
 * Returns each one's CPU for a second of idling, and for closing all its sessions.
 */
export async function measureIdle(folders, home) {
  console.error(`${SESSIONS} idle sessions among ${UNRELATED} unrelated processes…`);
  const options = { cwd: home, env: { HOME: home, PATH: process.env.PATH } };
  const hosts = folders.map((folder) => fork(join(folder, 'idle-host.js'), options));
  const unrelated = [];
  const inAll = (step, amount) => Promise.all(hosts.map((host) => runStep(host, step, amount)));
  try {
    await inAll('open', SESSIONS);
    // These start last, as cleanup skips the environment of a process that is older than the session.
    while (unrelated.length < UNRELATED) {
      unrelated.push(spawn('sleep', ['300'], { stdio: 'ignore' }));
      await once(unrelated.at(-1), 'spawn');
    }
    await inAll('idle', SETTLE_SECONDS);
    const idleMs = await inAll('idle', IDLE_SECONDS);
    const closingMs = await inAll('close');
    return hosts.map((_host, index) => ({ idleMs: idleMs[index] / IDLE_SECONDS, closingMs: closingMs[index] }));
  } finally {
    for (const child of [...hosts, ...unrelated]) child.kill();
  }
}

function runStep(host, step, amount) {
  return new Promise((resolve, reject) => {
    host.once('message', resolve).once('exit', () => reject(new Error(`A host exited during "${step}".`)));
    host.send({ step, amount });
  });
}
