import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';

const BOT = resolve('examples/fixing-bot.ts');

function runBot(check?: string) {
  const cwd = temporaryFolder();
  cpSync('examples/broken-sum', cwd, { recursive: true });
  if (check) writeFileSync(join(cwd, 'check.js'), check);
  const env = { PATH: process.env.PATH, HOME: temporaryFolder(), npm_config_update_notifier: 'false' };
  const args = ['--import', pathToFileURL(resolve('node_modules/tsx/dist/loader.mjs')).href, BOT];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, env, encoding: 'utf8' });
  return { status, stdout, stderr, sum: readFileSync(join(cwd, 'sum.js'), 'utf8') };
}

test('in under 20 lines, it fixes the test on the second try and applies the fix', () => {
  expect(readFileSync(BOT, 'utf8').split('\n').length).toBeLessThan(20);
  expect(runBot()).toMatchObject({
    stderr: '',
    status: 0,
    stdout: expect.stringContaining('completed on try 2'),
    sum: expect.stringContaining('a + b'),
  });
});

test('if the test never passes, it fails and leaves the folder alone', () => {
  expect(runBot('process.exit(1);')).toMatchObject({
    status: 1,
    stdout: 'failed on try 3\n',
    sum: expect.stringContaining('a - b'),
  });
});
