import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { agentFlags, machine } from './command.js';

/** It has two conversations, says which one it is in, and notes a deletion in a file. */
function historian(
  agentCapabilities: object = { loadSession: true, sessionCapabilities: { list: {}, delete: {}, fork: {} } },
) {
  const script = (agentCapabilities) => ({
    initialize: { agentCapabilities },
    handlers: {
      'session/list': ({ cwd }) => ({
        sessions: process.env.EMPTY
          ? []
          : [
              { sessionId: 'old', cwd, title: 'Red \x1b[31malert', updatedAt: '2026-01-01T00:00:00Z' },
              { sessionId: 'new', cwd, updatedAt: '2026-02-01T00:00:00Z' },
            ],
      }),
      'session/fork': ({ sessionId }) => ({ sessionId: `copy-of-${sessionId}` }),
      'session/delete': (call) => void process.getBuiltinModule('fs').writeFileSync('deleted', call.sessionId),
      async 'session/load'(call) {
        if (call.sessionId === 'gone') call.fail({ code: -32002 });
        await call.update({ sessionUpdate: 'user_message_chunk', content: { type: 'text', text: 'Run the tests' } });
        await call.think('They may fail.');
        await call.tool({ title: 'npm test', output: '2 failed', status: 'failed' });
        await call.say('Two fail.\x1b[2J\nYou');
      },
    },
    turns: [(turn) => turn.say(turn.sessionId)],
  });
  return agentFlags(agentFrom(script, agentCapabilities));
}

test('--resume, --continue and --fork choose the conversation', async () => {
  const { run } = machine();
  const prompt = (...flags: string[]) => run(['run', ...historian(), ...flags, 'Go']);
  expect(await prompt('--resume', 'old')).toMatchObject({ status: 0, stdout: 'old\n' });
  expect(await prompt('--continue', '--fork')).toMatchObject({
    stdout: 'copy-of-new\n',
    stderr: expect.stringContaining('the copy copy-of-new'),
  });
  expect((await prompt('--continue', '--format', 'json')).lines().at(-1).binding.conversationId).toBe('new');
});

test.each([
  [['--resume', 'old', '--continue'], 'cannot be used with'],
  [['--continue', '--session', 'work'], 'cannot be used with'],
  [['--fork'], '--fork needs'],
  [['--resume', ''], 'Expected an ID'],
])('%j is refused before the agent starts', async (flags, words) => {
  const { status, stderr, lines } = await machine().run([
    'run',
    '--command',
    'missing',
    '--format=json',
    ...flags,
    'Go',
  ]);
  expect([status, lines().at(-1).error.code]).toEqual([2, 'bad_usage']);
  expect(stderr).toContain(words);
});

test('history list prints the newest first, as a table or as JSON', async () => {
  const { run, cwd } = machine();
  const list = ['history', 'list', ...historian()];
  expect((await run(list)).stdout.split('\n')).toEqual([
    'ID   LAST USED             TITLE',
    'new  2026-02-01T00:00:00Z',
    expect.stringMatching(/^old {2}2026-01-01T00:00:00Z {2}Red .*\[31malert$/),
    '',
  ]);
  const json = await run([...list, '--format', 'json']);
  expect(json.lines()).toMatchObject([{ binding: { cwd, conversationId: 'new' } }, { updatedAt: expect.any(String) }]);
});

test("history show prints the conversation, and the agent's words cannot pass for yours", async () => {
  const { run } = machine();
  const show = ['history', 'show', 'old', ...historian()];
  const { status, stdout } = await run([...show, '--like', 'pi']);
  expect([status, ...stdout.split('\n')]).toEqual([
    0,
    'You',
    '  │ Run the tests',
    '✗ npm test',
    'pi',
    '  │ Two fail.\\u001b[2J',
    '  │ You',
    '',
  ]);
  expect((await run([...show, '--verbose'])).stdout).toContain('  │ They may fail.\n✗ npm test\n  │ 2 failed\n');
  const kinds = (await run([...show, '--format', 'json'])).lines().map(({ kind }) => kind);
  expect(kinds).toEqual(['user_message', 'reasoning', 'tool', 'assistant_message']);
});

test('history delete takes only a conversation of this folder', async () => {
  const { run, cwd } = machine();
  const remove = (id: string) => run(['history', 'delete', id, ...historian()]);
  expect(await remove('gone')).toMatchObject({ status: 1, stderr: expect.stringContaining('[session_not_found]') });
  expect(readdirSync(cwd)).toEqual([]);
  expect((await remove('old')).status).toBe(0);
  expect(readFileSync(join(cwd, 'deleted'), 'utf8')).toBe('old');
});

test('a conversation that is not there, or a feature that the agent lacks, is an error', async () => {
  const { run } = machine({ EMPTY: '1' });
  const resumesOnly = historian({ sessionCapabilities: { resume: {} } });
  const attempts = [
    [['run', ...historian(), '--continue', 'Go'], 1, 'no conversation in this folder'],
    [['history', 'show', 'gone', ...historian()], 1, 'no such conversation'],
    [['run', ...resumesOnly, '--continue', 'Go'], 2, '--session NAME'],
    [['history', 'show', 'old', ...resumesOnly], 2, 'cannot replay'],
  ] as const;
  for (const [args, status, words] of attempts)
    expect(await run([...args])).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(words) });
});

test("history show takes a session's name, and does not change what --continue takes", async () => {
  const agent = agentFlags(
    agentFrom(() => {
      const fs = process.getBuiltinModule('fs');
      const timeOf = (id: string) => (fs.existsSync(id) ? fs.statSync(id).mtime.toISOString() : undefined);
      return {
        initialize: { agentCapabilities: { loadSession: true, sessionCapabilities: { list: {} } } },
        handlers: {
          'session/new': () => ({ sessionId: fs.existsSync('first') ? 'second' : 'first' }),
          'session/list': ({ cwd }) => ({
            sessions: ['first', 'second'].map((sessionId) => ({ sessionId, cwd, updatedAt: timeOf(sessionId) })),
          }),
          async 'session/load'(call) {
            fs.writeFileSync(call.sessionId, '');
            await call.say(`Replay of ${call.sessionId}`);
          },
        },
        turns: [(turn) => fs.writeFileSync(turn.sessionId, '') ?? turn.say(turn.sessionId)],
      };
    }),
  );
  const { run } = machine();
  await run(['run', ...agent, '--session', 'work', 'Go']);
  await run(['run', ...agent, 'Go']);
  expect((await run(['history', 'show', ...agent, 'work'])).stdout).toContain('Replay of first');
  expect((await run(['run', ...agent, '--continue', 'Go'])).stdout).toBe('second\n');
});

test('a stored record of shown conversations still counts', async () => {
  const { run, home } = machine();
  const sample = readFileSync(join(import.meta.dirname, 'fixtures/shown-conversations-v1.json'), 'utf8');
  const state = process.platform === 'darwin' ? 'Library/Application Support' : '.local/state';
  writeFiles(home, { [`${state}/acp-host/shown-conversations.json`]: sample });
  expect((await run(['run', ...historian(), '--continue', 'Go'])).stdout).toBe('old\n');
});
