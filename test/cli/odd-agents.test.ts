import { expect, test } from 'vitest';
import { agentFrom } from '../session/helpers.js';
import { agentFlags, KEYS, machine } from './command.js';

const forgetful = agentFlags({
  initialize: { agentCapabilities: { loadSession: true } },
  handlers: { 'session/load': [{ fail: { code: -32002 } }] },
  turns: [[{ say: 'Hello' }]],
});

test('a named session that never had a prompt starts afresh, and one that had is never replaced', async () => {
  const { run, inTerminal } = machine();
  const chat = inTerminal('chat', '--session', 'work', ...forgetful);
  await chat.after('/help lists commands');
  await chat.after('›', KEYS.ctrlD);
  expect(await chat.status).toBe(0);

  const args = ['run', '--session', 'work', ...forgetful, 'Hi'];
  expect(await run(args)).toMatchObject({ status: 0, stderr: expect.stringContaining('starts afresh') });
  expect(await run(args)).toMatchObject({ status: 1, stderr: expect.stringContaining('no such conversation') });
});

test('--sign-in-method opens an agent that wants a sign-in in each process', async () => {
  const agent = agentFrom(() => {
    let signedIn = false;
    const authenticate = () => {
      signedIn = true;
    };
    return {
      initialize: { authMethods: [{ id: 'cached', name: 'Cached' }] },
      handlers: { authenticate, 'session/new': (call) => (signedIn ? undefined : call.fail({ code: -32000 })) },
      turns: [[{ say: 'Hello' }]],
    };
  });
  const { run } = machine();
  expect((await run(['run', ...agentFlags(agent), 'Hi'])).status).toBe(3);
  expect((await run(['run', '--sign-in-method', 'cached', ...agentFlags(agent), 'Hi'])).stdout).toBe('Hello\n');
});

test('a command whose kind comes late, and whose ending is only in its raw output, is shown as failed', async () => {
  const call = (fields: object) => ({ update: { sessionUpdate: 'tool_call_update', toolCallId: 't', ...fields } });
  const script = [
    call({ title: 'terminal', rawInput: { command: 'make' } }),
    call({ kind: 'execute' }),
    call({ status: 'completed', rawOutput: { stdout: 'No rule', exit_code: 2 } }),
  ];
  expect((await machine().run(['run', ...agentFlags(script), 'Hi'])).stderr).toMatch(/No rule\n✗ make \(exit 2\)/);
});
