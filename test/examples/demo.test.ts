import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read } from '../docs/pages.js';
import { temporaryFolder } from '../testing/temporary-folder.js';

test("npm start needs neither input nor bubblewrap, and shows what the README's picture does", () => {
  const PATH = temporaryFolder();
  for (const name of ['node', 'npm', 'git', 'sh'])
    symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), join(PATH, name));
  const env = { PATH, HOME: temporaryFolder() };

  const { status, stdout } = spawnSync('sh', ['-c', 'node examples/demo.js 2>&1'], { env, encoding: 'utf8' });

  expect(status, stdout).toBe(0);
  expect(stdout).toMatch(/without the sandbox.*Before.*a - b.*a \* b.*a \+ b.*After.*a \+ b/s);
  expect(stdout).not.toContain('Warning');
  for (const words of [
    'a scripted agent, not a model',
    'tries again',
    'The check passed',
    'on try 2',
    'the changes to 1 file',
  ]) {
    expect(stdout).toContain(words);
    expect(read('docs/images/demo.svg')).toContain(words);
  }
  expect(existsSync(/private copy: (.*)\/state\//.exec(stdout)[1])).toBe(false);
});
