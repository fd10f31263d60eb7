import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { startLab } from './lab/index.js';
import { DONE, lastRequest } from './scenarios/harness.js';
import { WRITE } from './scenarios/policies.js';

const MAIN = join(import.meta.dirname, '../../dist/cli/main.js');

test('Claude works in the background in the sandbox, takes a follow-up, and resumes after a stop', async () => {
  await using lab = await startLab('claude');
  async function command(...args: string[]) {
    const running = promisify(execFile)(process.execPath, [MAIN, ...args], { cwd: lab.cwd, env: lab.env });
    running.child.stdin.end();
    return (await running).stdout;
  }

  lab.script(WRITE, DONE);
  await command('run', '-a', 'claude', '--sandbox', '-p', 'edits', '-s', 'fix', '--background', 'Write marmalade.');
  try {
    expect(await command('sessions', 'wait', 'fix')).toBe('Done.\n');
    expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });
    expect(await command('sessions', 'list')).toMatch(/fix +idle +claude/);
    lab.script({ say: 'I saw a heron.' });
    expect(await command('run', '-s', 'fix', 'Go on.')).toBe('I saw a heron.\n');
  } finally {
    await command('sessions', 'stop', 'fix');
  }
  await expect.poll(() => lab.processes()).toEqual([]);

  lab.script(DONE);
  expect(await command('run', '-s', 'fix', 'Once more.')).toBe('Done.\n');
  expect(lastRequest(lab)).toMatch(/marmalade.*heron/s);
  expect(await command('sessions', 'log', 'fix')).toMatch(
    /Approval: approved.*created: written.txt.*heron.*Once more/s,
  );
});
