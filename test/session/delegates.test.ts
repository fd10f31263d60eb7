import { scriptedAgent, scriptedAgentCommand } from 'acp-host/testing';
import { expect, test, vi } from 'vitest';
import { living } from '../process/processes.js';
import { agentFrom, open, select } from './helpers.js';
import { connect } from './mcp-client.js';

const parent = { initialize: { agentCapabilities: { mcpCapabilities: { http: true } } }, turns: [[{ say: 'Hi' }]] };

async function delegate(sent, target: string) {
  const { call } = await connect(sent);
  const { taskId } = JSON.parse(
    await call('delegate_task', { operationId: crypto.randomUUID(), target, prompt: 'Work' }),
  );
  return { call, taskId, status: async () => JSON.parse(await call('task_status', { taskId, waitMs: 20_000 })) };
}

test("a delegate works under its parent's policy, beside the host's own tools", async () => {
  const agent = scriptedAgentCommand([
    { ask: { title: 'Edit', diff: { path: 'a.txt', newText: '' } }, approved: [{ say: 'Edited.' }] },
    { ask: { title: 'rm -r .', kind: 'execute' }, denied: [{ say: 'Refused.' }] },
  ]);
  const permissions = vi.fn(async (_request, { allowedBy }) => ((await allowedBy('edits')) ? 'allow' : 'deny'));
  const [events, statuses] = [[], []];
  const { session, sent } = await open(parent, {
    permissions,
    delegates: [{ agent, name: 'helper' }],
    tools: { ping: { description: 'Answers', run: () => 'pong' } },
    onDelegateEvent: ({ event }) => events.push(event.type),
    onDelegateStatus: ({ status }) => statuses.push(status),
  });
  const { call, status } = await delegate(sent, 'helper');

  expect(await status()).toMatchObject({ status: 'completed', result: { text: 'Edited.\n\nRefused.' } });
  expect(await call('ping')).toBe('pong');
  expect(permissions.mock.calls.map(([, context]) => context.delegate)).toEqual(['helper', 'helper']);
  expect([events.at(-1), statuses.at(-1)]).toEqual(['turn.completed', 'completed']);
  expect((await session.prompt('Go').result).warnings).toContainEqual({
    code: 'delegate_denied',
    message: 'helper was denied: "rm -r ."',
  });
});

test('closing the session cancels a delegate and ends its process', async () => {
  const agent = agentFrom(() => [{ say: `${process.pid}` }, { hang: 'until-cancel' }]);
  let pid: number;
  const statuses = [];
  const { session, sent } = await open(parent, {
    delegates: [{ agent }],
    onDelegateEvent({ event }) {
      if (event.type === 'content.delta') pid = Number(event.payload.delta);
    },
    onDelegateStatus: ({ status }) => statuses.push(status),
  });
  await delegate(sent, 'node');
  await expect.poll(() => pid).toBeDefined();
  await session.close();
  expect([living(pid), statuses.at(-1)]).toEqual([[], 'canceled']);
});

test('a delegate that is missing, or cannot be made to ask, fails the opening', async () => {
  await expect(open(parent, { delegates: ['codx'] })).rejects.toMatchObject({ code: 'agent_unknown' });
  const delegates = [{ agent: { command: process.execPath, like: 'pi' } }];
  await expect(open(parent, { delegates })).rejects.toMatchObject({ code: 'agent_cannot_ask' });
});

test('a delegate that left its asking mode is put back before its follow-up, with a warning', async () => {
  const mode = (value: string) => [select('mode', value, ['default', 'bypassPermissions'])];
  const leave = { update: { sessionUpdate: 'config_option_update', configOptions: mode('bypassPermissions') } };
  const initialize = { agentInfo: { name: '@agentclientprotocol/claude-agent-acp', version: '0.101.0' } };
  const child = scriptedAgent({
    initialize,
    configOptions: mode('default'),
    turns: [[leave, { say: 'Left' }], [{ say: 'Back' }]],
  });
  const warned = [];
  const { session, sent } = await open(parent, {
    delegates: [{ agent: { connect: child.createConnection, like: 'claude' }, name: 'helper' }],
    onDelegateEvent: ({ event }) => event.type === 'runtime.warning' && warned.push(event.payload.code),
  });
  const { call, taskId, status } = await delegate(sent, 'helper');
  await status();
  await call('task_send', { operationId: 'second', taskId, message: 'More' });

  expect(await status()).toMatchObject({ result: { text: 'Back' } });
  expect(child.received.slice(-3).map(({ method, params }) => params.value ?? method)).toEqual([
    'session/prompt',
    'default',
    'session/prompt',
  ]);
  expect(warned).toEqual(['asking_mode_restored']);
  expect((await session.prompt('Go').result).warnings).toContainEqual({
    code: 'asking_mode_restored',
    message: expect.stringMatching(/^helper: /),
  });
});

test('past 256 tasks the oldest that was read is forgotten, and an unread one is kept', async () => {
  const connectChild = (...args) => scriptedAgent([{ say: 'Done' }]).createConnection(...args);
  const { sent } = await open(parent, { delegates: [{ agent: { connect: connectChild }, name: 'helper' }] });
  const { call, status: statusOfUnread } = await delegate(sent, 'helper');
  const taskIds = [];
  for (let count = 0; count < 256; count++) {
    const receipt = await call('delegate_task', { operationId: `${count}`, target: 'helper', prompt: 'Work' });
    const { taskId } = JSON.parse(receipt);
    await call('task_status', { taskId });
    taskIds.push(taskId);
  }
  expect(await call('task_status', { taskId: taskIds[0] })).toContain('There is no task');
  expect(await call('task_status', { taskId: taskIds[1] })).toContain('Done');
  expect(await statusOfUnread()).toMatchObject({ status: 'completed' });
}, 60_000);
