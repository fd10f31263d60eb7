import { defineAgent } from 'acp-host/agents';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { select } from './helpers.js';
import { chunk, ending, line, openWire, response, update } from './wire-agent.js';

const ONCE = [
  { optionId: 'y', name: 'Yes', kind: 'allow_once' },
  { optionId: 'n', name: 'No', kind: 'reject_once' },
];
const approval = (toolCall: object, fields: object = {}) => ({
  jsonrpc: '2.0',
  id: 'ask',
  method: 'session/request_permission',
  params: { sessionId: 's', toolCall: { toolCallId: 't', ...toolCall }, options: ONCE, ...fields },
});
const tool = (fields: object, sessionId?: string) =>
  update({ sessionUpdate: 'tool_call', toolCallId: 't', title: 'Tool', ...fields }, sessionId);
const toolUpdate = (fields: object) => update({ sessionUpdate: 'tool_call_update', toolCallId: 't', ...fields });
const latin1 = (message: object) => Buffer.from(line(message), 'latin1');
const refusal = (id: unknown, code: number) => ({ jsonrpc: '2.0', id, error: { code, message: 'No' } });
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

async function play(frames: unknown[], options: object = {}) {
  const { session } = await openWire({ 'session/prompt': ({ id }) => [...frames, ending(id)] }, options);
  const turn = session.prompt('Go');
  const events = [];
  for await (const event of turn) events.push(event);
  const payloads = (type: string) => events.filter((event) => event.type === type).map(({ payload }) => payload);
  return { ...(await turn.result), payloads };
}

/** The turn ends once the host has answered. */
async function ask(frames: unknown[], options: object = {}) {
  let promptId: unknown;
  const { session, received } = await openWire(
    {
      'session/prompt': ({ id }) => {
        promptId = id;
        return frames;
      },
      answer: () => [chunk('Done'), ending(promptId)],
    },
    options,
  );
  const result = await session.prompt('Go').result;
  const answer = received.find(({ id }) => id === 'ask');
  return { ...result, answer: answer.error?.code ?? answer.result.outcome.optionId ?? 'cancelled' };
}

describe('messages', () => {
  test('an agent that never sends jsonrpc works, and the first turn says so', async () => {
    const bare = ({ jsonrpc: _version, ...rest }) => rest;
    const { session } = await openWire({
      initialize: ({ id }) => [{ id, result: { protocolVersion: '1' } }],
      'session/new': ({ id }) => [{ id, result: { session_id: 's' } }],
      'session/prompt': ({ id }) => [bare(chunk('Hello')), bare(ending(id))],
    });
    const { outcome, text, warnings } = await session.prompt('Go').result;
    expect([outcome, text]).toEqual(['completed', 'Hello']);
    expect(warnings.map(({ message }) => message).join()).toMatch(/without "jsonrpc".*ProtocolVersion.*"session_id"/);
  });

  test('a log of a message is not the message', async () => {
    const { method, params } = chunk('Hello');
    expect((await play([chunk('Hello'), { method, params }, { level: 'debug', sent: chunk('Hello') }])).text).toBe(
      'Hello',
    );
  });

  test('a stop reason that the standard lacks is a failure, and the session goes on', async () => {
    const reasons = ['error', 'end_turn'];
    const { session } = await openWire({ 'session/prompt': ({ id }) => [chunk('Hi'), ending(id, reasons.shift())] });
    expect(await session.prompt('Go').result).toMatchObject({
      outcome: 'failed',
      reason: 'error',
      error: { code: 'stop_reason_unknown' },
    });
    expect((await session.prompt('Go').result).outcome).toBe('completed');
  });

  test.each([
    ['plain text', { error: 'Out of credit' }, 'provider_internal_error'],
    ['a code as text', { error: { code: '-32000' } }, 'authentication_required'],
    ['a null result beside it', { result: null, error: { code: -32000, message: 'No' } }, 'authentication_required'],
  ])('an error with %s fails the turn', async (_name, members, code) => {
    const { session } = await openWire({ 'session/prompt': ({ id }) => [{ jsonrpc: '2.0', id, ...members }] });
    expect(await session.prompt('Go').result).toMatchObject({ outcome: 'failed', error: { code } });
  });

  test('a plan keeps every entry that can be read, and an unknown status is not a success', async () => {
    const entries = ['One', { content: 'Two', status: 'done' }, 7, { content: 'Three', status: 'in-progress' }];
    const { payloads } = await play([update({ sessionUpdate: 'plan', entries })]);
    expect(payloads('turn.plan.updated')[0].steps.map(({ text, status }) => `${text} ${status}`)).toEqual([
      'One pending',
      'Two pending',
      'Three in_progress',
    ]);
  });

  test('an image in a list of one is read as that image', async () => {
    const content = [{ type: 'image', data: 'AA==', mimeType: 'image/png' }];
    const { payloads } = await play([update({ sessionUpdate: 'agent_message_chunk', content })]);
    expect(payloads('item.completed')).toMatchObject([{ details: { content: [{ type: 'image', data: 'AA==' }] } }]);
  });

  test('a bad byte in text is replaced', async () => {
    const result = await play([latin1(chunk('café'))]);
    expect([result.text, codesOf(result)]).toEqual(['caf\ufffd', ['oddity_tolerated']]);
  });
});

describe('approvals', () => {
  test('one with a bad byte is declined under every policy', async () => {
    const result = await ask([latin1(approval({ rawInput: { command: 'rm café' } }))]);
    expect([result.answer, result.outcome, codesOf(result)]).toEqual(['cancelled', 'completed', ['oddity_tolerated']]);
  });

  test.each([
    [line, 'y'],
    [latin1, 'n'],
  ])('a preset approves a call only if all of it could be read', async (encode, expected) => {
    const announced = encode(tool({ kind: 'read', rawInput: { path: 'café' } }));
    expect((await ask([announced, approval({})], { permissions: 'read-only' })).answer).toBe(expected);
  });

  test.each([
    ['an unknown kind', [{ optionId: 'x', name: 'X', kind: 'allow_for_an_hour' }, ...ONCE], 'y'],
    ['no ID', [{ name: 'X', kind: 'allow_once' }, ...ONCE], 'y'],
    ['a number for an ID', [{ optionId: 1, name: 'X', kind: 'allow_once' }], 'cancelled'],
    ['an unknown kind and the ID of another', [{ optionId: 'y', kind: 'forever' }, ...ONCE], 'cancelled'],
  ])('an option with %s is never chosen', async (_name, options, expected) => {
    expect((await ask([approval({}, { options })])).answer).toBe(expected);
  });

  test('an invalid request is refused, and the turn goes on', async () => {
    const write = { jsonrpc: '2.0', id: 'ask', method: 'fs/write_text_file', params: { sessionId: 's', path: 7 } };
    expect(await ask([write])).toMatchObject({ answer: -32602, outcome: 'completed' });
  });

  test("a sub-agent's goes to the turn's policy, apart from the parent's call of the same ID", async () => {
    const asked = [];
    const frames = [
      tool({ kind: 'read', title: 'Parent' }),
      tool({ kind: 'execute', rawInput: { command: 'ls' } }, 'child'),
      approval({}, { sessionId: 'child' }),
    ];
    const permissions = ({ subject }) => asked.push(subject.toolCall) && 'allow';
    expect((await ask(frames, { permissions })).answer).toBe('y');
    expect(asked).toMatchObject([{ subagentId: 'child', toolKind: 'execute', commandSummary: 'ls' }]);
  });

  test("'edits' judges arguments that only the dialect can read", async () => {
    const argumentsInContent = ({ content }) =>
      content?.[0].content.text.endsWith('}') ? JSON.parse(content[0].content.text) : undefined;
    const like = defineAgent({ name: 'streamer', command: 'none', dialect: { argumentsInContent } });
    const says = (text: string) => ({ content: [{ type: 'content', content: { type: 'text', text } }] });
    const answers = [];
    for (const path of ['a.txt', '/elsewhere/a.txt']) {
      const frames = [
        tool({ kind: 'edit', ...says('{"pa') }),
        toolUpdate(says(JSON.stringify({ path }))),
        approval(says('Writing')),
      ];
      answers.push((await ask(frames, { permissions: 'edits', like })).answer);
    }
    expect(answers).toEqual(['y', 'n']);
  });
});

describe('tools', () => {
  test.each([
    [[{ result: 'out\n', success: true }], 'out\n', 'completed', undefined],
    [[{ result: 'out', error: 'bad', success: false }], 'out\nbad', 'failed', undefined],
    [{ stdout: 'out', exit_code: 3 }, 'out', 'completed', 3],
    ['out', 'out', 'completed', undefined],
  ])("a command's ending is read from the raw output %j", async (rawOutput, delta, status, exitCode) => {
    const { payloads } = await play([
      tool({ rawInput: { commands: ['make', 'make test'] } }),
      toolUpdate({ kind: 'execute' }),
      toolUpdate({ status: 'completed', rawOutput }),
    ]);
    const [{ details, ...item }] = payloads('item.completed');
    expect([payloads('content.delta')[0].delta, item.status, details.exitCode]).toEqual([delta, status, exitCode]);
    expect(details.commandSummary).toBe('make\nmake test');
  });

  test.each([
    ['failed', ['failed']],
    ['completed', ['failed', 'completed']],
  ])('a call that is announced after it failed, and is then %s', async (status, expected) => {
    const { payloads } = await play([
      toolUpdate({ title: 'Tool', status: 'failed' }),
      tool({}),
      toolUpdate({ status }),
    ]);
    expect(payloads('item.completed').map((item) => [item.title, item.status])).toEqual(
      expected.map((each) => ['Tool', each]),
    );
  });
});

describe('endings', () => {
  test.each([
    [['Hello. ', 'Error: 401'], 'failed'],
    [['Error: 401', ' means that the key is wrong.'], 'completed'],
  ])('the dialect finds a failure only in the last chunk of %j', async (chunks, outcome) => {
    const error = { category: 'authentication', code: 'refused', message: 'No', recovery: { kind: 'unknown' } };
    const failureInText = (text) => (text.startsWith('Error:') ? error : undefined);
    const like = defineAgent({ name: 'talker', command: 'none', dialect: { failureInText } });
    expect((await play(chunks.map(chunk), { like })).outcome).toBe(outcome);
  });

  test('a silent turn that is called complete at its deadline gets a warning', async () => {
    let promptId: unknown;
    const { session } = await openWire({
      'session/prompt': ({ id }) => {
        promptId = id;
      },
      'session/cancel': () => [ending(promptId)],
    });
    const { warnings } = await session.prompt('Go', { timeoutMs: 100 }).result;
    expect(warnings).toMatchObject([{ code: 'empty_turn', message: expect.stringContaining('deadline passed') }]);
  });
});

describe('settings', () => {
  const opensWith = (fields: object) => ({ 'session/new': ({ id }) => [response(id, { sessionId: 's', ...fields })] });
  const options = (model: string, values = ['a', 'b']) => ({ configOptions: [select('model', model, values)] });
  const announce = (model: string, values?: string[]) =>
    update({ sessionUpdate: 'config_option_update', ...options(model, values) });
  const values = async (session) =>
    Object.fromEntries((await session.listSettings()).map(({ name, value }) => [name, value]));

  test.each([[{}], [options('a')]])(
    'a change that is answered with %j is confirmed by a later update',
    async (result) => {
      const setOption = ({ id }, write) => {
        setTimeout(write, 20, [announce('b')]);
        return [response(id, result)];
      };
      const { session } = await openWire(
        { ...opensWith(options('a')), 'session/set_config_option': setOption },
        { model: 'b' },
      );
      expect(await values(session)).toEqual({ model: 'b' });
      expect(codesOf(await session.prompt('Go').result)).toContain('oddity_tolerated');
    },
  );

  test('a change that is never confirmed is an error', async () => {
    const handlers = { ...opensWith(options('a')), 'session/set_config_option': ({ id }) => [response(id, {})] };
    await expect(openWire(handlers, { model: 'b' })).rejects.toMatchObject({ code: 'operation_unconfirmed' });
  });

  test('a change that is refused as invalid leaves the session usable', async () => {
    const { session } = await openWire({
      ...opensWith(options('a')),
      'session/set_config_option': ({ id }) => [refusal(id, -32602)],
    });
    await expect(session.configure({ model: 'b' })).rejects.toMatchObject({ code: 'acp_configuration_unconfirmed' });
    expect((await session.prompt('Go').result).text).toBe('Done');
  });

  test('a model that is listed late can be chosen', async () => {
    const all = ['a', 'late'];
    const { session } = await openWire(
      {
        'session/new': ({ id }, write) => {
          setTimeout(write, 200, [announce('a', all)]);
          return [response(id, { sessionId: 's', ...options('a') })];
        },
        'session/set_config_option': ({ id }) => [response(id, options('late', all))],
      },
      { model: 'late' },
    );
    expect(await values(session)).toEqual({ model: 'late' });
  });

  test('models and modes outside the config options work, whatever else their lists hold', async () => {
    const opened = opensWith({
      configOptions: [select('effort', 'low', ['low', 'high', 'low'])],
      models: { currentModelId: 'a', availableModels: [null, { modelId: 'b' }] },
      modes: { currentModeId: 'code', availableModes: [{ id: 'code' }] },
    });
    const { session, received } = await openWire(
      { ...opened, 'session/set_model': ({ id }) => [response(id, {})] },
      { model: 'b' },
    );
    expect(await values(session)).toEqual({ effort: 'low', mode: 'code', model: 'b' });
    expect(received.at(-1).params).toEqual({ sessionId: 's', modelId: 'b' });
  });
});

describe('opening', () => {
  const agentCapabilities = { loadSession: true, sessionCapabilities: { resume: true } };
  const resuming = (load: (id: unknown) => object) =>
    openWire(
      {
        initialize: ({ id }) => [response(id, { protocolVersion: 1, agentCapabilities })],
        'session/resume': ({ id }) => [refusal(id, -32603)],
        'session/load': ({ id }) => [chunk('Old'), load(id)],
      },
      { cwd: undefined, resume: { version: 1, agent: 'agent', cwd: temporaryFolder(), conversationId: 's' } },
    );

  test('a refused resume is followed by a load of the same ID', async () => {
    const { session, received } = await resuming((id) => response(id, {}));
    expect(received.slice(1).map(({ method, params }) => [method, params.sessionId])).toEqual([
      ['session/resume', 's'],
      ['session/load', 's'],
    ]);
    expect((await session.prompt('Go').result).text).toBe('Done');
  });

  test('the error says when the agent has no such conversation', async () => {
    await expect(resuming((id) => refusal(id, -32002))).rejects.toThrow('It has no such conversation.');
  });

  test('signInMethod authenticates after a refusal, and opens again', async () => {
    let signedIn = false;
    const { received } = await openWire(
      {
        initialize: ({ id }) => [response(id, { protocolVersion: 1, authMethods: [{ id: 'cached' }] })],
        authenticate: ({ id }) => {
          signedIn = true;
          return [response(id, {})];
        },
        'session/new': ({ id }) => [signedIn ? response(id, { sessionId: 's' }) : refusal(id, -32000)],
      },
      { signInMethod: 'cached' },
    );
    expect(received.map(({ method }) => method)).toEqual(['initialize', 'session/new', 'authenticate', 'session/new']);
  });

  test('opening has two minutes once initialize is answered', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
    onTestFinished(() => void vi.useRealTimers());
    const answerLate = ({ id }, write) => {
      setTimeout(write, 110_000, [response(id, { sessionId: 's' })]);
      queueMicrotask(() => vi.advanceTimersByTime(110_000));
    };
    expect((await openWire({ 'session/new': answerLate })).session.binding.conversationId).toBe('s');
  });
});
