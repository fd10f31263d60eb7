import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

/** Starts fixtures/host.mjs, and waits for its first line. */
export async function startHost(...args) {
  const script = fileURLToPath(new URL('fixtures/host.mjs', import.meta.url));
  const child = spawn(process.execPath, [script, ...args], { stdio: ['ignore', 'pipe', 'inherit'] });
  const closed = once(child, 'close');
  async function kill() {
    child.kill('SIGKILL');
    await closed;
  }
  onTestFinished(kill);
  const [line] = await once(createInterface({ input: child.stdout }), 'line');
  return { pid: child.pid, line, kill };
}
