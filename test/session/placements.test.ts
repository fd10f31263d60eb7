import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { inspectAgent, openSession, signIn } from 'acp-host';
import { scriptedAgent } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { agentFrom, open, select } from './helpers.js';

test('an agent on your own connection gets a preset, settings and a result, and is released on close', async () => {
  const agent = scriptedAgent({
    configOptions: [select('mode', 'agent', ['read-only', 'agent']), select('model', 'small', ['small', 'large'])],
    turns: [
      [{ ask: { title: 'Edit', diff: { path: 'a.txt', newText: '' } } }, { ask: { title: 'rm', kind: 'execute' } }],
    ],
  });
  const choice = { connect: agent.createConnection, like: 'codex', name: 'mine' };
  const session = await openSession({ agent: choice, permissions: 'edits', model: 'large' });

  expect((await session.listSettings()).map(({ value }) => value)).toEqual(['read-only', 'large']);
  expect(await session.prompt('Go').result).toMatchObject({ reportedEdits: ['a.txt'], denials: [{ title: 'rm' }] });
  expect([session.binding.agent, session.agent.executable]).toEqual(['mine', '']);
  await session.close();
  expect(agent.openConnections).toBe(0);
});

test.each([
  ['gemini', 'arguments'],
  ['opencode', 'variables'],
  ['qwen', 'variables'],
])('rules for %s need %s, which a connection cannot carry, so nothing is connected', async (like, cargo) => {
  const agent = scriptedAgent();
  await expect(openSession({ agent: { connect: agent.createConnection, like } })).rejects.toMatchObject({
    code: 'agent_cannot_ask',
    message: expect.stringMatching(`your own connection.*${cargo}`),
  });
  expect(agent.received).toEqual([]);
  await open([], { like, permissions: 'all' });
});

test('what needs a local process is refused on a connection', async () => {
  const { createConnection, received } = scriptedAgent();
  const agent = { connect: createConnection };
  await expect(openSession({ agent, env: { A: '1' } })).rejects.toMatchObject({ code: 'invalid_options' });
  await expect(signIn({ agent, method: { id: 't', type: 'terminal' } })).rejects.toThrow('cannot carry a terminal');
  await inspectAgent({ agent });
  expect(received[0].params.clientCapabilities.auth).toEqual({ terminal: false });
});

test("a failed connection's own error reaches the caller", async () => {
  const error = new Error('Refused');
  await expect(openSession({ agent: { connect: () => Promise.reject(error) } })).rejects.toBe(error);
});

test('a generated file is private, and goes with the session', async () => {
  const agent = agentFrom(
    (configOptions) => ({ configOptions, turns: [(turn) => turn.say(process.env.QWEN_CODE_SYSTEM_DEFAULTS_PATH)] }),
    [select('mode', 'default', ['default'])],
  );
  const { session } = await open(agent, { like: 'qwen' });
  const { text: file } = await session.prompt('Go').result;

  expect([statSync(file).mode & 0o777, statSync(dirname(file)).mode & 0o777]).toEqual([0o600, 0o700]);
  await session.close();
  expect(existsSync(dirname(file))).toBe(false);
});
