import { createNodeAcpProviderDriver } from 'acp-host/provider/node';
import { scriptedAgentCommand } from 'acp-host/testing';
import { expect, test, vi } from 'vitest';
import { openingInput, providerKey, runTurn, startInstance, startScripted } from './host.js';
import { INVALID_PARAMS, later, methodsOf } from './puppet.js';

const LOADS = { agentCapabilities: { loadSession: true } };
const RESUMES = { agentCapabilities: { loadSession: true, sessionCapabilities: { resume: {} } } };
const binding = { conversationId: 'conversation/1' };

const resume = (instance, overrides = {}) =>
  instance.adapter.resumption.resumeSession(openingInput(instance, { binding, ...overrides }));

const startLoading = (load, options = {}) =>
  startScripted({ initialize: LOADS, turns: [[{ say: 'New.' }]], handlers: { 'session/load': load } }, options);

async function closeAndReadActivity(session) {
  const events = [];
  await session.close();
  for await (const event of session.activity.watchActivity()) events.push(event);
  return events;
}

test.each([
  ['session/resume', RESUMES],
  ['session/load', LOADS],
])('the exact conversation is opened with %s', async (method, initialize) => {
  const { agent, instance } = await startScripted({ initialize, turns: [(turn) => turn.say(turn.sessionId)] });
  const session = await resume(instance);

  expect(session.binding).toEqual(binding);
  expect((await runTurn(session)).text).toBe('conversation/1');
  expect(methodsOf(agent)).toEqual(['initialize', method, 'session/prompt']);
  expect(agent.received[1].params).toEqual({ sessionId: 'conversation/1', cwd: '/project', mcpServers: [] });
});

test('replayed history reaches neither the next turn nor the activity stream', async () => {
  const { instance } = await startLoading([{ say: 'Old.' }, { tool: { title: 'Old tool' } }, { plan: ['Old plan'] }]);
  const session = await resume(instance);

  expect(JSON.stringify((await runTurn(session)).events)).not.toContain('Old');
  expect(await closeAndReadActivity(session)).toEqual([]);
});

test('history that is replayed after the answer to the load stays out too', async () => {
  const replayed = later();
  const replay = async (call) => {
    for (const text of ['Old.', 'Older.']) await call.wait(20).then(() => call.say(text));
    replayed.resolve();
  };
  const { instance } = await startScripted({
    initialize: LOADS,
    turns: [(turn) => replayed.promise.then(() => turn.say('New.'))],
    handlers: { 'session/load': (call) => call.after(() => replay(call)) },
  });
  const session = await resume(instance);

  expect((await runTurn(session)).text).toBe('New.');
  expect(await closeAndReadActivity(session)).toEqual([]);
});

test('late history that never ends is stopped by the opening deadline', async () => {
  const { agent, instance } = await startLoading(
    (call) =>
      call.after(async () => {
        while (!call.signal.aborted) await call.say('Old.').then(() => call.wait(5));
      }),
    { limits: { initializationTimeoutMs: 600 } },
  );

  await expect(resume(instance)).rejects.toMatchObject({ code: 'acp_session_open_timeout' });
  expect(agent.openConnections).toBe(0);
});

test('a history of thousands of messages resumes, though it is many times the queue budget', async () => {
  const { instance } = await startLoading([{ flood: { chunks: 10_000 } }], { limits: { maxQueuedBytes: 2 ** 17 } });
  expect((await runTurn(await resume(instance))).text).toBe('New.');
});

test.each([
  ['messages', { maxHistoryMessages: 2 }, { say: 'Old.' }],
  ['bytes', { maxHistoryBytes: 300 }, { say: 'Old.' }],
  [
    'messages, all of them metadata',
    { maxHistoryMessages: 2 },
    { update: { sessionUpdate: 'available_commands_update', availableCommands: [] } },
  ],
])('a history of too many %s is refused', async (_what, limits, step) => {
  const { agent, instance } = await startLoading([step, step, step], { limits });

  await expect(resume(instance)).rejects.toMatchObject({ code: 'acp_history_limit_exceeded' });
  expect(agent.openConnections).toBe(0);
});

test('history gets no approval, form, file or terminal', async () => {
  const host = { form: vi.fn(), readTextFile: vi.fn(), createTerminal: vi.fn() };
  const answers = later();
  const { instance } = await startLoading(
    async (call) => {
      const asked = [
        call.ask({ title: 'rm -r src' }),
        call.form({ message: 'Again?', schema: {} }),
        call.request('fs/read_text_file', { path: '/project/a' }),
        call.request('terminal/create', { command: 'ls' }),
      ];
      answers.resolve(await Promise.all(asked.map((answer) => answer.catch(({ code }) => ({ code })))));
    },
    { host },
  );
  await resume(instance);

  expect(await answers.promise).toEqual(['canceled', INVALID_PARAMS, INVALID_PARAMS, INVALID_PARAMS]);
  for (const callback of Object.values(host)) expect(callback).not.toHaveBeenCalled();
});

test.each([
  [-32002, 'acp_session_resume_failed'],
  [-32000, 'acp_authentication_required'],
])('a load that fails with %i is a typed error, and never a new conversation', async (rpcCode, code) => {
  const { agent, instance } = await startLoading([{ fail: { code: rpcCode, message: 'token=hunter2' } }]);
  const error = await resume(instance).catch((thrown) => thrown);

  expect(error).toMatchObject({ code, error: { context: { status: String(rpcCode) } } });
  expect(error.message + JSON.stringify(error)).not.toContain('hunter2');
  expect(methodsOf(agent)).toEqual(['initialize', 'session/load']);
  expect(agent.openConnections).toBe(0);
});

test('a failed session/resume does not fall back to a load', async () => {
  const { agent, instance } = await startScripted({
    initialize: RESUMES,
    handlers: { 'session/resume': [{ fail: {} }] },
  });

  await expect(resume(instance)).rejects.toMatchObject({ code: 'acp_session_resume_failed' });
  expect(methodsOf(agent)).toEqual(['initialize', 'session/resume']);
});

test('a history anchor is refused before the agent hears of it', async () => {
  const { agent, instance } = await startLoading([]);

  await expect(resume(instance, { binding: { ...binding, historyAnchor: 'message:3' } })).rejects.toMatchObject({
    code: 'acp_history_anchor_unsupported',
  });
  expect(methodsOf(agent)).toEqual(['initialize']);
});

test('an aborted load releases its connection', async () => {
  const { agent, instance } = await startLoading([{ hang: 'forever' }]);
  const abort = new AbortController();
  const resuming = resume(instance, { signal: abort.signal });
  await agent.waitFor('session/load');
  abort.abort(new Error('Changed my mind'));

  await expect(resuming).rejects.toThrow('Changed my mind');
  expect(agent.openConnections).toBe(0);
});

test('an agent that dies while the host waits for late history fails the opening', async () => {
  const { instance } = await startLoading([{ after: [{ crash: { exitCode: 3 } }] }]);
  await expect(resume(instance)).rejects.toMatchObject({
    code: 'acp_provider_peer_closed',
    exitStatus: { exitCode: 3 },
  });
});

test('when the agent dies, waiting calls fail, and the conversation goes on in a new process', async () => {
  const { command, args } = scriptedAgentCommand({
    initialize: LOADS,
    configOptions: [{ id: 'fast', name: 'Fast', type: 'boolean', currentValue: false }],
    turns: [[{ say: 'Alive.' }], [{ hang: 'forever' }]],
    handlers: { 'session/load': [{ say: 'Old.' }], 'session/set_config_option': [{ crash: { exitCode: 7 } }] },
  });
  const launch = { executable: command, args, cwd: process.cwd() };
  const { instance } = await startInstance(
    createNodeAcpProviderDriver({ providerKey, launch, configuration: 'selectable' }),
  );
  const first = await instance.adapter.createSession(openingInput(instance));
  const [{ key }] = (await first.configuration.listConfiguration()).fields;
  const value = { fieldKind: 'boolean', value: true };
  const selection = { key, expectedCatalogRevision: 1, expectedFieldRevision: 1, value };
  await runTurn(first);
  let selecting: Promise<unknown> | undefined;
  const lost = await runTurn(first, () => {
    selecting ??= first.configuration.applyConfigurationSelection({ selection }).catch((thrown) => thrown);
  });

  expect(lost.error).toMatchObject({ outcome: 'unknown', exitStatus: { exitCode: 7 } });
  expect(await selecting).toMatchObject({ code: 'operation_unconfirmed' });
  await first.close();
  expect((await runTurn(await resume(instance, { binding: first.binding }))).text).toBe('Alive.');
});
