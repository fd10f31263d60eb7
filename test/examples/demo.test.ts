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
