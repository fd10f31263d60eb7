import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { vi } from 'vitest';

/** Prints its PID, then ignores both the end of stdin and SIGTERM. It expires, so a failed test leaves nothing. */
export const STUBBORN = 'trap "" TERM; echo $$; exec sleep 40';
export const DETACHED = `"$NODE" detach.mjs '${STUBBORN}'`;

export function liveProcesses() {
  const columns = ['pid=', 'ppid=', 'stat=', 'args='].flatMap((column) => ['-o', column]);
  return execFileSync('ps', ['-A', '-ww', ...columns], { encoding: 'utf8', maxBuffer: 2 ** 26 })
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith('Z'))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(' ') }));
}

export function living(...pids) {
  return liveProcesses()
    .map(({ pid }) => pid)
    .filter((pid) => pids.includes(pid));
}

export function eventually(check) {
  return vi.waitFor(check, { timeout: 15_000, interval: 200 });
}

export function untilGone(...pids) {
  return eventually(() => {
    const left = living(...pids);
    if (left.length > 0) throw new Error(`Still running: ${left}`);
  });
}

/** The promised bound. Only a look that began after it can fail, so a slow `ps` does not. */
export async function goneWithinFiveSeconds(...pids) {
  const deadline = performance.now() + 5000;
  let late = false;
  await eventually(() => {
    const lookedAt = performance.now();
    const left = living(...pids);
    late ||= left.length > 0 && lookedAt > deadline;
    if (left.length > 0) throw new Error(`Still running: ${left}`);
  });
  if (late) throw new Error('They took more than five seconds to end.');
}

export async function printedPid(tree) {
  const [line] = await once(createInterface({ input: tree.stdout }), 'line');
  return Number(line);
}
