import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import stringWidth from 'fast-string-width';
import { expect, test } from 'vitest';
import { COMMIT, sh } from '../changes/tracked.js';
import { agentFrom, select, writeFiles } from '../session/helpers.js';
import { agentFlags, commandLine, KEYS, machine } from './command.js';

const CHECK = ['--verify', 'grep -q fixed sum.txt', '--verify-retries', '1'];

/** An agent that runs one shell line as a tool, and then plays the steps. */
const worker = (line: string, ...steps: object[]) =>
  agentFlags(
    agentFrom(
      (line, steps, configOptions) => ({
        configOptions,
        turns: [
          async (turn) => {
            const call = { toolCallId: crypto.randomUUID(), title: `Edit\x1b]0;title\x07 ${'long '.repeat(40)}` };
            await turn.update({ sessionUpdate: 'tool_call', ...call, kind: 'edit', status: 'in_progress' });
            const { exec } = process.getBuiltinModule('node:child_process');
            await new Promise((resolve) => exec(line, resolve));
            await turn.update({ sessionUpdate: 'tool_call_update', ...call, status: 'completed' });
            await turn.say('Done.\x1b]0;title\x07');
            for (const step of steps) await turn.update(step);
          },
        ],
      }),
      line,
      steps,
      [select('model', 'small', ['small', 'large'])],
    ),
  );
const costs = (amount: number) => ({
  sessionUpdate: 'usage_update',
  used: 1,
  size: 9,
  cost: { amount, currency: 'USD' },
});

function project() {
  const user = machine();
  writeFiles(user.cwd, { 'sum.txt': 'broken\n', 'notes.txt': 'first\n' });
  sh(user.cwd, COMMIT);
  return { ...user, read: (name: string) => readFileSync(join(user.cwd, name), 'utf8') };
}

test('all start from one snapshot, in their order and with their own defaults, and the winner applies', async () => {
  const { run, cwd, home, read } = project();
  const [, command] = worker('cp notes.txt seen.txt; echo fixed > sum.txt');
  writeFiles(home, {
    '.config/acp-host/config.json': JSON.stringify({ agents: { mine: { command, model: 'large' } } }),
  });
  const editsTheFolder = worker(`echo later > ${cwd}/notes.txt; echo wrong > sum.txt`);
  const contenders = [
    ...editsTheFolder,
    '-a',
    'mine',
    ...worker('echo half > sum.txt; kill -9 $PPID'),
    '-a',
    'nobody',
    '-a',
    'mine',
  ];
  const { status, lines } = await run(['compare', ...contenders, '-j1', '-pall', ...CHECK, '--format=json', 'Fix']);
  const results = lines();
  expect(status).toBe(0);
  expect(results).toMatchObject([
    { type: 'result', contender: 1, exitCode: 1, model: 'small', toolCalls: 2, verification: { attempts: 2 } },
    { contender: 2, agent: 'mine', exitCode: 0, model: 'large', lines: { added: 2, removed: 1 } },
    { contender: 3, outcome: 'unknown', workspace: { state: 'kept' } },
    { contender: 4, outcome: 'not_started', exitCode: 127 },
    { contender: 5, exitCode: 0, durationMs: expect.any(Number) },
  ]);
  const { stdout } = await run(['workspaces', 'list']);
  expect(stdout).toContain(`${results[4].workspace.id}  mine #5`);
  const store = join(home, '.local/state/acp-host/workspaces');
  expect(readdirSync(store).filter((name) => !name.startsWith('.'))).toHaveLength(4);
  expect(read('sum.txt')).toBe('broken\n');
  await run(['workspaces', 'apply', results[4].workspace.id]);
  expect(['sum.txt', 'seen.txt', 'notes.txt'].map(read)).toEqual(['fixed\n', 'first\n', 'later\n']);
});

test.each([60, 120])('a terminal of %i columns has a live line for each, and then their figures', async (columns) => {
  const { shellInTerminal, home } = project();
  const fixes = worker(`until [ -e ${home}/go ]; do sleep 0.02; done; echo fixed > sum.txt`, costs(0.25));
  const line = commandLine('compare', ...fixes, ...worker('true', costs(0)), '-j1', '-pall', ...CHECK, 'Fix');
  const terminal = shellInTerminal(`stty cols ${columns}; exec ${line}`);
  await terminal.after('1 tool · Edit');
  await terminal.after('node #2  waiting');
  writeFiles(home, { go: '' });
  expect(await terminal.status).toBe(0);
  expect(terminal.raw()).not.toContain('\x1b]');
  expect(
    terminal
      .raw()
      .split(/[\r\n]/)
      .filter((row) => stringWidth(row) > columns),
  ).toEqual([]);
  const figures = terminal
    .text()
    .replace(/\d+\.\ds/g, 'T')
    .replace(/\b[\da-f]{12}\b/g, 'ID')
    .replace(/ +/g, ' ');
  expect(figures).toContain(
    columns === 120
      ? 'node #1 succeeded passed, try 1 1 +1 -1 1 T ? $0.25 ID\nnode #2 failed failed, try 2 0 +0 -0 2 T ? ? -\n'
      : 'node #1 succeeded\n check passed, try 1 · workspace ID\n files 1 · lines +1 -1 · tools 1\n time T · tokens ? · cost $0.25\n',
  );
});

test('Ctrl-C stops all, starts no more, and keeps their work', async () => {
  const { inTerminal, run, home } = project();
  const hangs = agentFlags(
    agentFrom((mark) => {
      const { writeFileSync } = process.getBuiltinModule('node:fs');
      writeFileSync('sum.txt', 'half\n');
      writeFileSync(mark, '');
      return [{ hang: 'until-cancel' }];
    }, `${home}/started`),
  );
  const terminal = inTerminal('compare', ...hangs, ...hangs, '-j1', '-pall', 'Fix');
  await terminal.after('working', KEYS.ctrlC);
  expect([await terminal.status, existsSync(`${home}/started`)]).toEqual([130, true]);
  const [, id] = /node #1 +canceled .* (\w{12})\nnode #2 +not started/.exec(terminal.text());
  expect((await run(['workspaces', 'diff', id])).stdout).toContain('+half');
});

test('with no success the exit code is not 0, and tokens of an unknown scope count as a part', async () => {
  const usage = { inputTokens: 1000, outputTokens: 200, totalTokens: 1200 };
  const refuses = agentFlags(
    agentFrom((usage) => ({ turns: [(turn) => turn.respond({ stopReason: 'refusal', usage })] }), usage),
  );
  const hangs = agentFlags([{ hang: 'until-cancel' }]);
  const { status, stdout } = await project().run(['compare', ...refuses, ...hangs, '--timeout=2s', 'Fix']);
  expect(status).toBe(1);
  expect(stdout).toMatch(/#1 +failed .* ≥1,200 +\? +-\n.*#2 +timed out/);
});

test.each([
  ['--session=a', 'new conversation'],
  ['--continue', 'new conversation'],
  ['--apply', 'you choose'],
  ['--ssh=box', 'this machine'],
  ['--no-isolate', 'in a copy'],
  ['-pask', 'cannot ask'],
  ['--instructions-file=-', 'only once'],
])('%s is refused', async (flag, why) => {
  const { status, stderr } = await machine().run(['compare', '-a', 'codex', flag, 'Fix']);
  expect([status, stderr]).toEqual([2, expect.stringContaining(why)]);
});
