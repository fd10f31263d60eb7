import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { scriptedAgent, scriptedAgentCommand } from 'acp-host/testing';
import { describe, expect, test, vi } from 'vitest';
import { choose, connect, startChild } from './sdk-client.js';

const inProcess = (script) => scriptedAgent(script).createConnection();
const asChild = (script) => startChild(scriptedAgentCommand(script));

describe.each([
  ['in process', inProcess],
  ['as a child', asChild],
])('a list of steps %s', (_where, start) => {
  test('thinks, plans, runs tools and follows the approved branch', async () => {
    const connection = start([
      { think: 'Hm.' },
      { plan: ['Look', { content: 'Edit', status: 'in_progress' }] },
      { tool: { title: 'ls', terminal: { output: 'a.txt\n', exitCode: 2 } } },
      {
        ask: { title: 'Edit', diff: { path: 'a.txt', newText: 'new' }, output: 'Saved' },
        approved: [{ say: 'Yes' }],
        denied: [{ say: 'No' }],
      },
      { stop: 'max_tokens' },
      { say: 'Never' },
    ]);
    const client = connect(connection, { 'session/request_permission': choose('allow') });

    expect(await (await client.open()).prompt()).toEqual({ stopReason: 'max_tokens' });
    expect(client.seen.updates).toMatchObject([
      { sessionUpdate: 'agent_thought_chunk', content: { text: 'Hm.' } },
      { entries: [{ content: 'Look', status: 'pending' }, { status: 'in_progress' }] },
      { toolCallId: 'tool-1', kind: 'execute', status: 'pending' },
      { status: 'in_progress' },
      { _meta: { terminal_output: { data: 'a.txt\n' } } },
      { status: 'failed', _meta: { terminal_exit: { exit_code: 2 } } },
      { toolCallId: 'tool-2', kind: 'edit', content: [{ path: '/project/a.txt', newText: 'new' }] },
      { status: 'in_progress' },
      { status: 'completed', content: [{ type: 'diff' }, { content: { text: 'Saved' } }] },
      { content: { text: 'Yes' } },
    ]);
    await connection.release();
    expect(await connection.exited).toEqual({ exitCode: 0 });
  });

  test.each([{ exitCode: 7 }, { signal: 'SIGKILL' }])('crashes with %o after what it said', async (status) => {
    const connection = start([{ say: 'Last words' }, { crash: { ...status, stderr: 'Out of memory' } }]);
    const client = connect(connection);

    await expect((await client.open()).prompt()).rejects.toThrow('closed');
    expect(await connection.exited).toEqual(status);
    expect(client.said()).toEqual(['Last words']);
    expect(client.seen.stderr).toBe('Out of memory');
  });

  test('ends an endless flood on cancel, then plays its last turn for every later prompt', async () => {
    const connection = start({ turns: [[{ flood: { text: 'x'.repeat(8000) } }], [{ fail: { code: -32000 } }]] });
    const session = await connect(connection).open();
    const flooding = session.prompt();
    await once(connection.stdout, 'data');
    await session.cancel();

    expect(await flooding).toEqual({ stopReason: 'cancelled' });
    await expect(session.prompt()).rejects.toMatchObject({ code: -32000 });
    await expect(session.prompt()).rejects.toMatchObject({ code: -32000 });
  });

  test('exits when the host leaves in the middle of a hang that ignores cancel', async () => {
    const connection = start([{ say: 'Stuck' }, { hang: 'forever' }]);
    const session = await connect(connection).open();
    const failure = expect(session.prompt()).rejects.toThrow('closed');
    await once(connection.stdout, 'data');
    await session.cancel();
    await session.call('session/close');
    await connection.release();

    await failure;
    expect(await connection.exited).toEqual({ exitCode: 0 });
  });
});

test('a function sees the prompt and the session, and gets the answers of the host', async () => {
  const mcpServers = [{ name: 'files', command: '/bin/files', args: [], env: [] }];
  const client = connect(
    inProcess(async (turn) => {
      const decision = await turn.ask({ title: 'Delete', run: () => turn.say('Deleted') });
      const form = await turn.form({ message: 'Sure?', schema: { type: 'object', properties: {} } });
      const file = await turn.request('fs/read_text_file', { path: '/a' });
      turn.say(JSON.stringify([turn.text, turn.cwd, turn.mcpServers, decision, form.action, file.content]));
    }),
    {
      'session/request_permission': choose('reject'),
      'elicitation/create': () => ({ action: 'decline' }),
      'fs/read_text_file': ({ params }) => ({ content: params.sessionId }),
    },
  );
  await (await client.open({ mcpServers })).prompt('Hi');

  expect(client.said().map(JSON.parse)).toEqual([['Hi', '/project', mcpServers, 'denied', 'decline', 'session-1']]);
});

test('raw and ordinary output keep their order, and a raw response replaces the usual one', async () => {
  const client = connect(
    inProcess((turn) => {
      turn.say('one');
      turn.raw('\n');
      turn.say('two');
      turn.raw([{ method: '_last' }, { id: turn.id, result: { stopReason: 'refusal' } }]);
      turn.after([{ say: 'late' }]);
    }),
  );
  expect(await (await client.open()).prompt()).toEqual({ stopReason: 'refusal' });

  await vi.waitFor(() => expect(client.said()).toContain('late'));
  expect(client.seen.writes.slice(2)).toEqual([
    expect.stringContaining('one'),
    '\n',
    expect.stringContaining('two'),
    '{"jsonrpc":"2.0","method":"_last"}\n{"jsonrpc":"2.0","id":2,"result":{"stopReason":"refusal"}}\n',
    expect.stringContaining('late'),
  ]);
});

test('an approval can be withdrawn', async () => {
  const withdrawal = new AbortController();
  const client = connect(
    inProcess(async (turn) => turn.say(await turn.ask({ title: 'Edit' }, { signal: withdrawal.signal }))),
    {
      'session/request_permission': async ({ signal }) => {
        withdrawal.abort();
        await once(signal, 'abort');
        throw signal.reason;
      },
    },
  );
  await (await client.open()).prompt();
  expect(client.said()).toEqual(['canceled']);
});

test('a flood waits for a host that does not read, and then sends exactly its count', async () => {
  const agent = scriptedAgent([{ flood: { chunks: 3000, text: 'x' } }]);
  const connection = agent.createConnection();
  const client = connect(connection);
  const session = await client.open();
  connection.stdout.pause();
  const answer = session.prompt();
  await agent.waitFor('session/prompt');
  for (let round = 0; round < 50; round++) await setImmediate();

  expect(connection.stdout.readableLength + connection.stdout.writableLength).toBeLessThan(200_000);
  connection.stdout.resume();
  await answer;
  expect(client.said()).toHaveLength(3000);
});

test('a script that talks without pause still hears a cancel', async () => {
  const connection = inProcess(async (turn) => {
    while (!turn.signal.aborted) await turn.say('x');
  });
  const session = await connect(connection).open();
  const answer = session.prompt();
  await once(connection.stdout, 'data');
  await session.cancel();
  expect(await answer).toEqual({ stopReason: 'cancelled' });
});

test('settings given as data can be changed, to offered values only, in one session at a time', async () => {
  const options = [{ group: 'all', name: 'All', options: ['a', 'b'].map((value) => ({ value, name: value })) }];
  const client = connect(
    inProcess({
      configOptions: [{ id: 'model', name: 'Model', type: 'select', currentValue: 'a', options }],
      modes: { currentModeId: 'ask', availableModes: ['ask', 'code'].map((id) => ({ id, name: id })) },
    }),
  );
  const { call } = await client.open();
  await call('session/set_config_option', { configId: 'model', value: 'b' });
  await call('session/set_mode', { modeId: 'code' });

  await expect(call('session/set_config_option', { configId: 'model', value: 'c' })).rejects.toThrow('Invalid params');
  await expect(call('session/set_mode', { modeId: 'other' })).rejects.toThrow('Invalid params');
  expect(await call('session/resume', { cwd: '/project' })).toMatchObject({
    configOptions: [{ currentValue: 'b' }],
    modes: { currentModeId: 'code' },
  });
  expect((await client.open()).session.configOptions[0].currentValue).toBe('a');
});

test('handlers replace, precede or add to the usual behaviour', async () => {
  const client = connect(
    inProcess({
      initialize: { agentCapabilities: { loadSession: true } },
      turns: [(turn) => turn.say(`${turn.sessionId} in ${turn.cwd}`)],
      handlers: {
        'session/new': () => ({ sessionId: 'mine' }),
        'session/load': [{ say: 'History' }],
        _echo: (call) => ({ id: call.id, ...call.params }),
      },
    }),
  );
  const { initialized, prompt, call } = await client.open();
  await prompt();

  expect(initialized).toMatchObject({ protocolVersion: 1, agentCapabilities: { loadSession: true } });
  expect(await call('session/load', { cwd: '/project', mcpServers: [] })).toEqual({});
  expect(client.said()).toEqual(['mine in /project', 'History']);
  expect(await call('_echo')).toEqual({ id: 4, sessionId: 'mine' });
  await expect(call('_missing')).rejects.toMatchObject({ code: -32601 });
});

test('a script that throws fails the request and explains itself on stderr', async () => {
  const client = connect(inProcess(() => JSON.parse('{')));
  await expect((await client.open()).prompt()).rejects.toMatchObject({ code: -32603 });
  expect(client.seen.stderr).toContain('The script threw: SyntaxError');
});

test('the agent lists what it received and counts connections until they are released', async () => {
  const agent = scriptedAgent([{ hang: 'until-cancel' }, { wait: 60_000 }, { stop: 'end_turn' }]);
  const [used, destroyed] = [agent.createConnection(), agent.createConnection()];
  const session = await connect(used).open();
  const answer = session.prompt();
  await agent.waitFor('session/prompt');
  await session.cancel();

  expect(await answer).toEqual({ stopReason: 'end_turn' });
  expect(agent.received.map(({ method }) => method).join()).toBe(
    'initialize,session/new,session/prompt,session/cancel',
  );
  expect(agent.openConnections).toBe(2);
  destroyed.stdin.destroy();
  await Promise.all([used.release(), used.release(), destroyed.release()]);
  expect(agent.openConnections).toBe(0);
});

test.each([
  [[{ sya: 'Hi' }], 'step 1 of turn 1 needs one of say'],
  [[{ say: 'Hi', think: 'Hm' }], 'Unrecognized key: "think"'],
  [[{ ask: { title: 'Edit' }, denied: [{ say: 1 }] }], 'step 1 of "denied" in step 1 of turn 1'],
  [{ turns: [{ say: 'Hi' }] }, 'turn 1 must be a list of steps'],
  [() => {}, 'cannot be passed to a child process'],
  [[{ say: 'x'.repeat(130_000) }], 'the limit for a command is 120 KiB'],
])('a wrong script is refused at once (%#)', (script, message) => {
  expect(() => scriptedAgentCommand(script)).toThrow(
    expect.objectContaining({ code: 'invalid_options', message: expect.stringContaining(message) }),
  );
});
