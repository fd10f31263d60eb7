import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { type Lab, startLab, writeFiles } from './lab/index.js';
import { DONE } from './scenarios/harness.js';

const MAIN = join(import.meta.dirname, '../../dist/cli/main.js');
const sumWith = (operator: string) => `module.exports = (a, b) => a ${operator} b;\n`;

test('Claude, Codex and OpenCode are compared in the sandbox, one fails its check, and a winner is applied', async () => {
  await using claude = await startLab('claude');
  await using codex = await startLab('codex');
  await using opencode = await startLab('opencode');
  const { cwd, home } = claude;
  writeFiles(cwd, { 'sum.js': sumWith('-'), 'check.js': "process.exitCode = require('./sum.js')(2, 3) - 5;\n" });
  const ownVariables = ({ agent, env }: Lab) => [agent, { env: Object.entries(env).map((pair) => pair.join('=')) }];
  const agents = Object.fromEntries([claude, codex, opencode].map(ownVariables));
  writeFiles(home, { '.config/acp-host/config.json': { agents } });
  const rewrite = (lab: Lab, operator: string) =>
    lab.script(
      { run: `echo '${sumWith(operator).trim()}' > sum.js; echo ${lab.agent} > by.txt`, sandboxed: true },
      DONE,
    );
  rewrite(claude, '*');
  rewrite(codex, '+');
  rewrite(opencode, '+');
  async function command(...args: string[]) {
    const running = promisify(execFile)(process.execPath, [MAIN, ...args], {
      cwd,
      env: { HOME: home, PATH: claude.env.PATH },
    });
    running.child.stdin.end();
    return (await running).stdout;
  }

  const flags = [
    '-p',
    'all',
    '--verify',
    'node check.js',
    '--verify-retries',
    '1',
    '--timeout',
    '2m',
    '--format',
    'json',
  ];
  // These two have their model's address in a settings file, where the sandbox does not look.
  const sandbox = ['--sandbox', ...[codex, opencode].map(({ modelUrl }) => `--allow-host=${new URL(modelUrl).host}`)];
  const contenders = ['-a', 'claude', '-a', 'codex', '-a', 'opencode'];
  const stdout = await command('compare', ...contenders, ...sandbox, ...flags, 'Fix the sum.');
  const results = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const measured = { toolCalls: 1, lines: { added: 2, removed: 1 }, model: expect.any(String) };
  expect(results).toMatchObject([
    { agent: 'claude', exitCode: 1, verification: { exitCode: 1, attempts: 2 }, ...measured },
    { agent: 'codex', exitCode: 0, verification: { exitCode: 0, attempts: 1 }, ...measured },
    { agent: 'opencode', exitCode: 0, verification: { exitCode: 0, attempts: 1 }, ...measured },
  ]);
  expect(claude.files()['sum.js']).toBe(sumWith('-'));

  await command('workspaces', 'apply', results[1].workspace.id);
  expect(claude.files()).toMatchObject({ 'sum.js': sumWith('+'), 'by.txt': 'codex\n' });
  expect(claude.processes()).toEqual([]);
});
