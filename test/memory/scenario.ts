import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, vi } from 'vitest';

export const KIB = 2 ** 10;
export const MIB = 2 ** 20;
export const APIS = ['provider', 'openSession'];

/** `npm run test:memory` runs the checks at their full size, and prints what they measure. */
export const FULL = process.env.MEMORY_CHECKS === 'full';
if (FULL) vi.setConfig({ testTimeout: 600_000 });

/** The host must exit by itself, and warn of nothing, such as too many listeners. */
export async function runScenario({ signal, task }, parameters, nodeFlags = []) {
  const script = join(import.meta.dirname, 'fixtures/scenarios.mjs');
  const args = ['--expose-gc', ...nodeFlags, script, JSON.stringify(parameters)];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { signal });
  expect(stderr).toBe('');
  const measured = JSON.parse(stdout);
  if (FULL) console.log(task.name, { ...measured, turns: undefined });
  return measured;
}
