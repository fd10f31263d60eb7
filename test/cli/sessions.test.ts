import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { agentFlags, commandLine, machine } from './command.js';

const STORE =
  process.platform === 'darwin' ? 'Library/Application Support/acp-host/sessions' : '.local/state/acp-host/sessions';

/** It says which conversation it is in, and hangs if told to. */
function resumable() {
  const agent = agentFrom(() => ({
    initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } },
    handlers: {
      'session/new': () => ({ sessionId: crypto.randomUUID() }),
      'session/resume': (call) => (process.env.FORGET ? call.fail() : undefined),
    },
    turns: [(turn) => turn.say(turn.sessionId).then(() => turn.text === 'Hang' && turn.hang('until-cancel'))],
  }));
  return agentFlags({ ...agent, args: [...agent.args, '--key=hunter2'] });
}

test('a name goes on with its conversation, per folder, until it is deleted', async () => {
  const { run, home, cwd } = machine();
  const flags = ['run', ...resumable(), '--session', 'work'];
  const conversation = async (...more: string[]) => (await run([...flags, ...more, 'Go'])).stdout.trim();
  const first = await conversation();
  expect(await conversation()).toBe(first);
  expect(await conversation('--cwd', home)).not.toBe(first);

  expect((await run(['sessions', 'list', '--format', 'json'])).lines()).toMatchObject([
    { name: 'work', binding: { cwd: home } },
    { name: 'work', binding: { cwd, conversationId: first } },
  ]);
  for (const name of readdirSync(join(home, STORE)).filter((entry) => entry.endsWith('.json'))) {
    const file = join(home, STORE, name);
    expect([readFileSync(file, 'utf8').includes('hunter2'), statSync(file).mode & 0o777]).toEqual([false, 0o600]);
  }
  expect((await run(['sessions', 'delete', 'work'])).status).toBe(0);
  expect(await run(['sessions', 'delete', 'work'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no session'),
  });
});

test('a second run waits for the first, whose binding and lock outlast no kill', async () => {
  const { start, run } = machine();
  const flags = ['run', ...resumable(), '--session', 'work'];
  const first = start(...flags, 'Hang');
  await expect.poll(() => first.output.stdout).toHaveLength(36);
  const second = start(...flags, 'Go');
  await expect.poll(() => second.output.stderr).toContain(`Waiting for process ${first.child.pid}`);
  expect(await run(['sessions', 'delete', 'work'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('is using'),
  });
  expect(second.output.stdout).toBe('');

  first.child.kill('SIGKILL');
  expect(await second.ended).toMatchObject({ status: 0, stdout: `${first.output.stdout}\n` });
});

test('a conversation that the agent has lost is an error, never a silent new one', async () => {
  const { run } = machine({ FORGET: '1' });
  const args = ['run', ...resumable(), '--session', 'work', 'Go'];
  await run(args);
  expect(await run(args)).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('sessions delete work'),
  });
});

test('a record of version 1 is listed, and a broken one is named without hiding it', async () => {
  const { run, home } = machine();
  const sample = readFileSync(new URL('fixtures/session-v1.json', import.meta.url));
  writeFiles(join(home, STORE), { 'a.json': sample, 'b.json': '{"version":3}' });
  const { stdout, stderr } = await run(['sessions', 'list']);
  expect(stdout).toMatch(/review +stopped +codex +2026-12-25T12:00:00Z +\/srv\/project/);
  expect(stderr).toMatch(/b\.json.*newer acp-host/);
});

test('a name may be in any script, and is the same however its accents are encoded', async () => {
  const { run } = machine();
  const agent = agentFlags([{ say: 'Hi' }]);
  for (const name of ['हिंदी', 'cafe\u0301']) expect((await run(['run', ...agent, '-s', name, 'Go'])).status).toBe(0);
  expect((await run(['sessions', 'delete', 'caf\u00e9'])).status).toBe(0);
  expect((await run(['sessions', 'list', '--format=json'])).lines()).toMatchObject([{ name: 'हिंदी' }]);
});

test('a record that there is no room for is named in the error', async () => {
  const command = commandLine('run', ...agentFlags([{ say: 'Hi' }]), '-s', 'big', 'Go');
  // With its signal ignored, a limit on file size fails a write just as a full disk does.
  const { launch } = machine({ NODE_OPTIONS: "--import=data:text/javascript,process.on('SIGXFSZ',()=>{})" });
  const { stderr } = await launch('sh', ['-c', `ulimit -f 0; exec ${command}`]).ended;
  expect(stderr).toMatch(/EFBIG.*acp-host\/sessions\/\w+\.json/);
});

test('a name that version 0.1.0 stored decomposed still opens its conversation', async () => {
  const { run, home, cwd } = machine();
  const script = {
    initialize: { agentCapabilities: { sessionCapabilities: { resume: {} } } },
    turns: [[{ say: 'Hi' }]],
  };
  const agent = agentFlags(script);
  const name = '한글'.normalize('NFD');
  const first = await run(['run', ...agent, '--format=json', 'Go']);
  const binding = { ...first.lines().at(-1).binding, conversationId: 'stored' };
  const hash = createHash('sha256')
    .update(JSON.stringify([name, agent[1], cwd]))
    .digest('hex');
  const record = { version: 1, name, updatedAt: '2026-12-25T12:00:00Z', binding };
  writeFiles(join(home, STORE), { [`${hash}.json`]: JSON.stringify(record) });
  const second = await run(['run', ...agent, '-s', name, '--format=json', 'Go']);
  expect(second.lines().at(-1)).toMatchObject({ exitCode: 0, binding: { conversationId: 'stored' } });
});
