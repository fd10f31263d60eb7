import { once } from 'node:events';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { describe, expect, test, vi } from 'vitest';
import { sessionMcpBinding } from '../../examples/delegation/session-mcp-binding.js';
import { approve, obedient, startDelegation, withCode } from './delegation.js';

describe('a run', () => {
  test("works in the parent's folder, and reports its events, statuses and messages", async () => {
    const [events, statuses] = [[], []];
    const { start, resultOf, sent } = await startDelegation({
      script: [{ think: 'Hm.' }, { say: 'One' }, { say: ' more.' }, { tool: { title: 'ls' } }, { say: 'Two.' }],
      onEvent: ({ task, target, event }) => events.push([task.taskId, target.id, event.type]),
      onStatus: ({ status }) => statuses.push(status),
    });
    const taskId = start('Go.');

    expect(await resultOf(taskId)).toEqual({
      outcome: 'completed',
      reason: 'end_turn',
      text: 'One more.\n\nTwo.',
      truncated: false,
    });
    expect(sent('session/new')).toMatchObject([{ cwd: '/project', mcpServers: [] }]);
    expect([events[0], events.at(-1)]).toEqual([
      [taskId, 'a', 'turn.started'],
      [taskId, 'a', 'turn.completed'],
    ]);
    expect(statuses).toEqual(['queued', 'running', 'completed']);
  });

  test.each([
    ['x'.repeat(10), 'x'.repeat(10), false],
    [`${'x'.repeat(500)}0123456789`, '0123456789', true],
    ['😀'.repeat(50), '😀😀', true],
  ])('keeps the end of a long answer, cut between characters (%#)', async (prompt, text, truncated) => {
    const { start, resultOf } = await startDelegation({ limits: { maxResultBytes: 10 } });
    expect(await resultOf(start(prompt))).toMatchObject({ text, truncated });
  });

  test('whose agent dies is unknown, keeps what was said, and takes no follow-up', async () => {
    const { start, resultOf, parent, prompts } = await startDelegation({
      script: [{ say: 'Half' }, { crash: { stderr: 'token=hunter2' } }],
    });
    const taskId = start('Go.');

    const result = await resultOf(taskId);
    expect(result).toMatchObject({ outcome: 'unknown', text: 'Half' });
    expect(JSON.stringify(result)).not.toContain('hunter2');
    expect(() => parent.send({ taskId, prompt: 'Again.' })).toThrow(withCode('recovery_required'));
    expect(prompts()).toEqual(['Go.']);
  });

  test('whose agent prints a secret gives that to the host alone', async () => {
    const { start, resultOf, errors } = await startDelegation({ script: (turn) => turn.raw('Using key hunter2\n') });
    const result = await resultOf(start('Go.'));

    expect(result).toMatchObject({ outcome: 'unknown', error: withCode('acp_malformed_message') });
    expect(JSON.stringify(result)).not.toContain('hunter2');
    expect(errors[0].message).toContain('hunter2');
  });

  test('fails with the error that the agent confirmed', async () => {
    const { start, resultOf } = await startDelegation({ script: [{ fail: { code: -32000 } }] });
    expect(await resultOf(start('Go.'))).toMatchObject({
      outcome: 'failed',
      error: withCode('authentication_required'),
    });
  });

  test('expires at the limit, even if it asks for longer', async () => {
    const { start, resultOf } = await startDelegation({ limits: { runTimeoutMs: 20 } });
    expect(await resultOf(start('hang', { timeoutMs: 3_600_000 }))).toMatchObject({ outcome: 'expired' });
  });

  test('that ignores a cancel is unknown', async () => {
    const { start, resultOf, parent, agent } = await startDelegation({
      script: [{ hang: 'forever' }],
      driver: { limits: { cancellationTimeoutMs: 20 } },
    });
    const taskId = start('Go.');
    await agent.waitFor('session/prompt');
    parent.cancel({ taskId });
    expect(await resultOf(taskId)).toMatchObject({ outcome: 'unknown', error: withCode('acp_cancel_uncertain') });
  });

  test('is not harmed by listeners that throw', async () => {
    const failure = new Error('Broken listener');
    const { start, resultOf, errors } = await startDelegation({
      onEvent: () => Promise.reject(failure),
      onStatus() {
        throw failure;
      },
    });
    expect(await resultOf(start('Go.'))).toMatchObject({ outcome: 'completed', text: 'Go.' });
    expect(new Set(errors)).toEqual(new Set([failure]));
  });
});

describe('an approval', () => {
  test('reaches the host whole, with its task and target', async () => {
    const onRequest = vi.fn(approve);
    const { start, resultOf } = await startDelegation({ onRequest });
    const taskId = start('ask');

    expect(await resultOf(taskId)).toMatchObject({ text: 'approved' });
    expect(onRequest.mock.calls[0][0]).toMatchObject({
      task: { taskId, status: 'waiting' },
      target: { id: 'a' },
      request: { subject: { title: 'rm -r src', toolCall: { input: { force: true } } } },
    });
  });

  test.each([
    ['there is no callback', undefined, 0],
    ['the callback throws', () => Promise.reject(new Error('No dialog')), 1],
    ['the callback returns nothing', () => {}, 1],
    ['the option was not offered', (asked) => ({ ...approve(asked), optionId: 'always' }), 1],
    ['the answer is for another request', (asked) => ({ ...approve(asked), requestId: 'other' }), 1],
  ])('is denied when %s', async (_when, onRequest, errorCount) => {
    const { start, resultOf, errors } = await startDelegation({ onRequest });
    expect(await resultOf(start('ask'))).toMatchObject({ text: 'denied' });
    expect(errors).toHaveLength(errorCount);
  });

  test('is withdrawn from the host by a cancel, and a late answer grants nothing', async () => {
    const onRequest = vi.fn(async (asked) => {
      const withdrawn = once(asked.signal, 'abort');
      coordinator.cancel(asked.task.taskId);
      await withdrawn;
      return approve(asked);
    });
    const { start, resultOf, coordinator, errors } = await startDelegation({ onRequest });

    expect(await resultOf(start('ask'))).toMatchObject({ outcome: 'canceled', text: 'canceled' });
    await onRequest.mock.results[0].value;
    expect(errors).toEqual([]);
  });
});

describe("a target's config", () => {
  const options = ['small', 'large'].map((value) => ({ value, name: value }));
  const configOptions = [
    { id: 'model', name: 'Model', type: 'select', currentValue: 'small', options },
    { id: 'fast', name: 'Fast', type: 'boolean', currentValue: false },
  ];
  const configured = (config, handlers = {}, configuration = 'selectable') =>
    startDelegation({
      script: { configOptions, handlers, turns: [obedient] },
      driver: { configuration },
      targets: [{ id: 'a', config }],
    });

  test('is applied before the prompt', async () => {
    const { start, resultOf, agent } = await configured({ model: 'large', fast: true });
    await resultOf(start('Go.'));
    expect(agent.received.slice(-3).map(({ method, params }) => params.value ?? method)).toEqual([
      'large',
      true,
      'session/prompt',
    ]);
  });

  test('is put back before a follow-up if the agent has changed it, with a warning', async () => {
    const warnings = [];
    const { start, resultOf, parent, agent } = await startDelegation({
      script: {
        configOptions,
        turns: [[{ update: { sessionUpdate: 'config_option_update', configOptions } }, { say: 'Hi' }]],
      },
      driver: { configuration: 'selectable' },
      targets: [{ id: 'a', config: { Model: 'large' } }],
      onEvent: ({ event }) => event.type === 'runtime.warning' && warnings.push(event.payload.code),
    });
    const taskId = start('First');
    await resultOf(taskId);
    parent.send({ taskId, prompt: 'Second' });
    await resultOf(taskId);

    const sent = agent.received.slice(2).map(({ method, params }) => params.value ?? method);
    expect(sent).toEqual(['large', 'session/prompt', 'large', 'session/prompt']);
    expect(warnings).toEqual(['setting_restored']);
  });

  const resetsTheOther = {
    'session/set_config_option': ({ params }) => ({
      configOptions: configOptions.map((each) =>
        each.id === params.configId ? { ...each, currentValue: params.value } : each,
      ),
    }),
  };

  test.each([
    [{ speed: 'high' }, {}, 'selectable', 'It has: "model", "fast"'],
    [{ model: 'huge' }, {}, 'selectable', 'It takes: "small", "large"'],
    [{ fast: 'yes' }, {}, 'selectable', 'true or false'],
    [{ model: 'large' }, {}, 'managed', 'selectable'],
    [{ model: 'large', fast: true }, resetsTheOther, 'selectable', 'did not keep "model"'],
  ])('that cannot hold fails the task with no prompt and no session left: %j', async (config, handlers, mode, why) => {
    const { start, resultOf, prompts, agent } = await configured(config, handlers, mode);
    expect(await resultOf(start('Go.'))).toMatchObject({
      outcome: 'failed',
      error: { code: 'configuration_rejected', message: expect.stringContaining(why) },
    });
    expect(prompts()).toEqual([]);
    expect(agent.openConnections).toBe(0);
  });
});

describe('a follow-up', () => {
  async function followUp(options) {
    const delegation = await startDelegation(options);
    const taskId = delegation.start('First');
    await delegation.resultOf(taskId);
    delegation.parent.send({ taskId, prompt: 'Second' });
    return { ...delegation, taskId, result: await delegation.resultOf(taskId) };
  }

  test('uses the session that is still open', async () => {
    const { result, sent } = await followUp();
    expect(result.text).toBe('Second');
    expect(sent('session/new')).toHaveLength(1);
  });

  test('resumes a session that was closed', async () => {
    const script = { initialize: { agentCapabilities: { loadSession: true } }, turns: [obedient] };
    const { result, sent } = await followUp({ script, idle: { maxIdleSessions: 0 } });
    expect(result.text).toBe('Second');
    expect(sent('session/load')).toMatchObject([{ sessionId: sent('session/prompt')[0].sessionId }]);
  });

  test('fails clearly where the agent cannot resume', async () => {
    const { result, prompts } = await followUp({ idle: { maxIdleSessions: 0 } });
    expect(result).toMatchObject({ outcome: 'failed', error: withCode('conversation_lost') });
    expect(prompts()).toEqual(['First']);
  });

  test('is refused past the limit, and while the task runs', async () => {
    const { parent, taskId, start } = await followUp({ limits: { maxRunsPerTask: 2 } });
    expect(() => parent.send({ taskId, prompt: 'Third' })).toThrow(withCode('run_limit'));
    expect(() => parent.send({ taskId: start('hang'), prompt: 'More' })).toThrow(withCode('task_busy'));
  });
});

test('idle sessions are closed past their number, and after their time', async () => {
  const counted = await startDelegation({ idle: { maxIdleSessions: 2 } });
  for (const prompt of ['1', '2', '3']) await counted.resultOf(counted.start(prompt));
  expect(counted.agent.openConnections).toBe(2);

  const timed = await startDelegation({ idle: { idleTimeoutMs: 1 } });
  await timed.resultOf(timed.start('1'));
  await expect.poll(() => timed.agent.openConnections, { timeout: 10_000 }).toBe(0);
});

test('a child that may delegate gets tools of its own, and its child gets none', async () => {
  async function delegateIfAble(turn) {
    const [server] = turn.mcpServers;
    if (!server) return turn.say('I did it myself.');
    const client = new Client({ name: 'child', version: '1.0.0' });
    const requestInit = { headers: server.headers.map(({ name, value }) => [name, value]) };
    await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit }));
    const call = async (name, input) => JSON.parse((await client.callTool({ name, arguments: input })).content[0].text);
    const { taskId } = await call('delegate_task', { operationId: '1', target: 'a', prompt: 'You do it.' });
    const { result } = await call('task_status', { taskId });
    await client.close();
    return turn.say(`It says: ${result.text}`);
  }
  const { start, resultOf, coordinator } = await startDelegation({
    script: { initialize: { agentCapabilities: { mcpCapabilities: { http: true } } }, turns: [delegateIfAble] },
    driver: { sessionMcpBinding },
    targets: [{ id: 'a', delegates: ['a'] }],
    limits: { maxActive: 1 },
  });
  const taskId = start('Go.');

  expect(await resultOf(taskId)).toMatchObject({ text: 'It says: I did it myself.' });
  expect(coordinator.tasks()[1]).toMatchObject({ parentId: taskId, depth: 2, workingDirectory: '/project' });
});
