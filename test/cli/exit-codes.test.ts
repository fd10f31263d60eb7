import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, test } from 'vitest';
import { living, untilGone } from '../process/processes.js';
import { agentFrom } from '../session/helpers.js';
import { agentFlags, jsonLines, machine } from './command.js';

const said = { say: 'Hi' };
const program = (source: string) => ({ command: process.execPath, args: ['-e', source] });

test.each([
  ['a failed turn', 1, 'failed', [{ fail: { code: -32603, message: 'Disk full' } }], 'The agent said: .*Disk full'],
  ['an empty turn', 1, 'completed', [], 'empty'],
  ['a refusal', 1, 'completed', [said, { stop: 'refusal' }], 'refused'],
  ['an early stop', 1, 'completed', [said, { stop: 'max_tokens' }], 'max_tokens'],
  [
    'a program that exits',
    1,
    'not_started',
    program('console.error("No such flag"); process.exit(9)'),
    'exited with code 9[^]*No such flag',
  ],
  [
    'a sign-in needed to open',
    3,
    'not_started',
    { handlers: { 'session/new': [{ fail: { code: -32000 } }] } },
    'acp-host login',
  ],
  ['a sign-in needed to prompt', 3, 'failed', [{ fail: { code: -32000 } }], 'acp-host login'],
  ['a crash', 4, 'unknown', [said, { crash: { stderr: 'Out of memory' } }], 'unknown[^]*Out of memory'],
  ['a missing program', 127, 'not_started', { command: 'no-such-agent', args: [] }, 'not on PATH'],
])('%s exits %i', async (_case, exitCode, outcome, script, words) => {
  const { status, stdout, stderr, lines } = await machine().run([
    'run',
    ...agentFlags(script),
    '--format',
    'json',
    'Go',
  ]);
  expect([status, lines().at(-1)]).toMatchObject([
    exitCode,
    { type: 'result', exitCode, outcome, error: { code: expect.any(String) } },
  ]);
  expect(stderr).toMatch(new RegExp(words));
  expect(stderr).not.toMatch(/\bat .*:\d+/);
  // Only `detail`, which is masked, has the agent's own words.
  expect(stdout.replace(/"detail":"[^"]*"/g, '')).not.toMatch(/Disk full|No such flag|Out of memory/);
});

test.each([
  [['--nonsense'], 'unknown option'],
  [[], 'Choose an agent'],
  [['-a', 'codex', '--command', 'codex-acp'], 'not both'],
  [['--command', '"open'], 'split into words'],
  [['-a', 'codex', '--timeout', 'soon'], '90s'],
  [['-a', 'codex', '-p', 'ask'], 'needs a terminal'],
  [[...agentFlags([]), '--model', 'large'], 'no setting "model"'],
])('bad usage exits 2, and still prints a result (%#)', async (flags, words) => {
  const { status, stderr, lines } = await machine().run(['run', '--format', 'json', ...flags, 'Go']);
  expect([status, stderr, lines()]).toMatchObject([
    2,
    expect.stringContaining(words),
    [{ type: 'result', exitCode: 2 }],
  ]);
});

/** Starts a run, and waits until its agent is in mid-turn. */
async function midTurn(step: object, ...flags: string[]) {
  const agent = agentFrom((last) => [{ say: `pid ${process.pid};` }, last], step);
  const running = machine().start('run', ...agentFlags(agent), '--format', 'json', ...flags, 'Go');
  await expect.poll(() => running.output.stdout).toMatch(/pid \d+;/);
  return { ...running, agentPid: Number(/pid (\d+);/.exec(running.output.stdout)[1]) };
}

test.each([
  ['SIGINT', 130],
  ['SIGTERM', 143],
])('%s cancels the turn, ends the agent and exits %i', async (signal, exitCode) => {
  const { child, ended, agentPid } = await midTurn({ hang: 'until-cancel' });
  child.kill(signal);
  const { status, stdout } = await ended;
  expect([status, jsonLines(stdout).at(-1), living(agentPid)]).toMatchObject([
    exitCode,
    { outcome: 'canceled', exitCode },
    [],
  ]);
});

test('an unknown outcome outranks the signal that led to it', async () => {
  const { child, ended, agentPid } = await midTurn({ hang: 'forever' });
  child.kill('SIGTERM');
  const { status, stdout } = await ended;
  expect([status, jsonLines(stdout).at(-1), living(agentPid)]).toMatchObject([
    4,
    { error: { code: 'acp_cancel_uncertain' } },
    [],
  ]);
});

test('a second Ctrl-C leaves at once, with the outcome unknown, and the agent still ends', async () => {
  const { child, ended, agentPid } = await midTurn({ hang: 'forever' });
  const presses = setInterval(() => child.kill('SIGINT'), 50);
  const { status, stdout } = await ended.finally(() => clearInterval(presses));
  expect([status, jsonLines(stdout).at(-1)]).toMatchObject([4, { outcome: 'unknown', error: { code: 'abandoned' } }]);
  await untilGone(agentPid);
});

test('a closed pipe ends the run quietly', async () => {
  const { child, ended, agentPid } = await midTurn({ flood: {} });
  child.stdout.destroy();
  const { status, stderr } = await ended;
  expect([status, stderr, living(agentPid)]).toEqual([141, expect.stringMatching(/^.*not a known agent.*\n$/), []]);
});

test('a reader that has stalled cannot keep a stopped run alive', async () => {
  const { child } = machine().start(
    'run',
    ...agentFlags([
      { say: 'Hi' },
      { flood: { chunks: 10, text: 'x'.repeat(90_000) } },
      { tool: { title: 'Sent' } },
      { hang: 'until-cancel' },
    ]),
    'Go',
  );
  child.stdout.pause();
  await new Promise((resolve) => child.stderr.on('data', (text) => text.includes('Sent') && resolve(text)));
  child.kill('SIGTERM');
  const [status] = await once(child, 'exit');
  child.stdout.resume();
  expect(status).toBe(143);
});

test('--timeout stops the wait for a prompt in a pipe', async () => {
  const { run, cwd } = machine();
  execFileSync('mkfifo', ['pipe'], { cwd });
  expect((await run(['run', '-a', 'codex', '-f', 'pipe', '--timeout', '1'])).status).toBe(124);
});

test.each([
  ['a turn', [{ hang: 'until-cancel' }], '3s'],
  ['a program that never answers', program('setTimeout(() => {}, 40000)'), '0.5'],
])('--timeout stops %s with 124', async (_case, script, timeout) => {
  const { status, lines } = await machine().run([
    'run',
    ...agentFlags(script),
    '--timeout',
    timeout,
    '--format',
    'json',
    'Go',
  ]);
  expect([status, lines().at(-1).error.code]).toEqual([124, 'timed_out']);
  // On a busy machine the time can run out before the prompt is sent.
  expect(['expired', 'not_started']).toContain(lines().at(-1).outcome);
});
