import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('the example installs an agent from a catalog and completes a turn', async () => {
  const { stdout } = await promisify(execFile)(process.execPath, ['--import=tsx', 'examples/registry-install-run.ts']);
  expect(stdout).toContain('Agent: Hello from an installed agent!\nTurn completed\nChanged files: 0\n');
});
