import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';

test('npm start needs no input: the agent says that it is scripted, plans and edits a file', () => {
  const { status, stdout, stderr } = spawnSync(process.execPath, ['examples/demo.js'], { encoding: 'utf8' });
  expect([status, stdout, stderr]).toEqual([
    0,
    expect.stringContaining('scripted'),
    expect.stringMatching(/Plan 2\/2.*greeting.txt now holds: Hello/s),
  ]);
  expect(existsSync(/agent in (.*), with/.exec(stderr)[1])).toBe(false);
});

test('in one log, the demo has no warning, and its answer does not run into a progress line', () => {
  const { stdout } = spawnSync('sh', ['-c', '"$0" examples/demo.js 2>&1 | cat', process.execPath], {
    encoding: 'utf8',
  });
  expect(stdout).toContain('I add a line to greeting.txt.\nPlan 0/2\n');
  expect(stdout).toContain('│ greeting.txt (whole file)');
  expect(stdout).not.toContain('Warning');
});
