import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createChatHandler } from 'acp-host/ai-sdk';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { message, plain, RESUMES, serve } from './client.js';

const echo = {
  initialize: RESUMES,
  turns: [(turn) => (turn.text === 'Wait' ? turn.hang('until-cancel') : turn.say(turn.text))],
};

test('an idle session closes, and resumes on the next message', async () => {
  const { tab, agent, sent } = serve(echo, { limits: { idleTimeoutMs: 10 } });
  const chat = tab();
  await chat.sendMessage({ text: 'One' });
  await expect.poll(() => agent.openConnections).toBe(0);
  await chat.sendMessage({ text: 'Two' });
  expect([chat.text, sent('session/new').length, sent('session/resume').length]).toEqual(['Two', 1, 1]);
});

test('a chat survives a restart, with its owner and what it has been sent', async () => {
  const options = { store: temporaryFolder(), cwd: temporaryFolder() };
  const before = serve(echo, options);
  await (await before.post('', message('One'))).text();
  await before.post('', message('Wait'));
  await expect.poll(() => before.sent('session/prompt')).toHaveLength(2);
  await before.handler.close();
  expect([before.agent.openConnections, (await before.post('', message('Late'))).status]).toEqual([0, 503]);

  const after = serve(echo, options);
  expect((await after.history()).map(({ metadata }) => metadata?.outcome).join()).toBe(',completed,,canceled');
  expect((await after.post('', message('Mine'), { user: 'bob' })).status).toBe(404);
  await (await after.post('', message('One'))).text();
  const chat = after.tab(await after.history());
  await chat.sendMessage({ text: 'Two' });
  expect([after.sent('session/resume').length, after.sent('session/prompt').length]).toEqual([1, 1]);
  expect(await after.history()).toEqual(plain(chat.messages));
});

test('a turn whose server died is unknown, and its approval is gone', async () => {
  const store = new Map();
  await serve([{ say: 'Half' }, { ask: { title: 'a' } }], { store })
    .tab()
    .sendMessage({ text: 'Go' });
  const after = serve(echo, { store: new Map(store) });
  const chat = after.tab(await after.history());
  expect([chat.text, chat.lastMessage.metadata.outcome, chat.approval]).toEqual(['Half', 'unknown', undefined]);
});

test('a message that cannot be stored is not sent', async () => {
  const store = { get: () => undefined, set: () => Promise.reject(new Error('SECRET')) };
  const { post, sent, errors } = serve(echo, { store });
  const response = await post('', message('Go'));
  expect([response.status, sent('session/prompt'), String(errors)]).toEqual([500, [], 'Error: SECRET']);
  expect(await response.text()).not.toContain('SECRET');
});

test('a message that was never sent can be tried again, and then only once', async () => {
  const cwd = join(temporaryFolder(), 'later');
  const { tab, sent, history } = serve(echo, { cwd });
  const chat = tab();
  await chat.sendMessage({ text: 'One' });
  expect(chat.lastMessage.metadata.reason).toBe('not_dispatched');
  mkdirSync(cwd);
  await chat.regenerate();
  expect([chat.text, await history()]).toEqual(['One', plain(chat.messages)]);
  await chat.regenerate();
  expect([chat.status, sent('session/prompt').length]).toEqual(['error', 1]);
});

test('an agent that dies while its answer is stored is resumed for the next message', async () => {
  const chats = new Map();
  let crash: () => void;
  const store = {
    get: (id) => chats.get(id),
    async set(id, chat) {
      chats.set(id, chat);
      if (chat.messages.length > 2 || chat.messages[1].metadata.outcome !== 'completed') return;
      crash();
      await expect.poll(() => agent.openConnections).toBe(0);
    },
  };
  const play = (turn) => {
    crash = () => turn.crash();
    return turn.say(turn.text);
  };
  const { tab, agent } = serve({ initialize: RESUMES, turns: [play] }, { store });
  const chat = tab();
  await chat.sendMessage({ text: 'One' });
  await chat.sendMessage({ text: 'Two' });
  expect(chat.text).toBe('Two');
});

test('a turn that a budget stops says so', async () => {
  const session = { permissions: 'all', budget: { toolCalls: 0 } };
  const chat = serve([{ tool: { title: 'a' } }, { hang: 'until-cancel' }], { session }).tab();
  await chat.sendMessage({ text: 'One' });
  expect(chat.partsOf('data-warning')).toMatchObject([{ data: { code: 'chat_budget_passed' } }]);
  await chat.sendMessage({ text: 'Two' });
  expect(chat.error.message).toContain('This chat has used up its budget');
});

const costing = (amount: number) => ({
  sessionUpdate: 'usage_update',
  used: 1,
  size: 9,
  cost: { amount, currency: 'USD' },
});

test.each([
  ['toolCalls', 2, (turn) => turn.tool({ title: 'a' })],
  [
    'tokens',
    25,
    (turn) => turn.respond({ stopReason: 'end_turn', usage: { inputTokens: 5, outputTokens: 5, totalTokens: 10 } }),
  ],
  // This agent's running total starts again in each session.
  ['costUsd', 2.5, (turn) => turn.update(costing(1))],
  ['costUsd', 2.5, (turn) => Promise.resolve(turn.update(costing(1))).then(() => turn.crash())],
])('the budget %s covers a chat across restarts (%#)', async (name, limit, play) => {
  const options = {
    store: new Map(),
    cwd: temporaryFolder(),
    session: { permissions: 'all', budget: { [name]: limit } },
  };
  const refused: boolean[] = [];
  for (const text of '1234') {
    const { post, handler, sent } = serve({ initialize: RESUMES, turns: [play] }, options);
    const stream = await (await post('', message(text))).text();
    refused.push(sent('session/prompt').length === 0 && stream.includes('used up its budget'));
    await handler.close();
  }
  expect(refused).toEqual([false, false, false, true]);
});

test('a message that has left the history is still not sent again', async () => {
  const { post, history } = serve(echo);
  for (const messageId of '1234') await (await post('', message('x'.repeat(900_000), { messageId }))).text();
  expect((await history())[0].id).toBe('2');
  expect((await post('', message('x', { messageId: '1' }))).status).toBe(409);
});

test('past the limits on sessions an idle one makes room, and with none the answer is 429', async () => {
  const { post, agent } = serve(echo, { limits: { maxSessions: 3, maxSessionsPerUser: 2 } });
  const start = async (user: string, id: string) => (await post('', message('Wait', { id }), { user })).status;
  await (await post('', message('Idle', { id: 'idle' }))).text();
  expect((await Promise.all(['a', 'b', 'c'].map((id) => start('ann', id)))).sort()).toEqual([200, 200, 429]);
  expect([await start('bob', 'd'), await start('bob', 'e')]).toEqual([200, 429]);
  await expect.poll(() => agent.openConnections).toBe(3);
});

test("past the limit on streams, a user's oldest one ends", async () => {
  const { post, call } = serve(echo, { limits: { maxSessionsPerUser: 1 } });
  const oldest = (await post('', message('Wait'))).text();
  for (let count = 0; count < 8; count++) await call('/chat/stream');
  expect(await oldest).toContain('Too many tabs');
});

test('to another user, a chat does not exist', async () => {
  const { post, call, sent, agent } = serve(echo);
  await post('', message('Wait'));
  await agent.waitFor('session/prompt');
  const user = { user: 'bob' };
  const visit = async (id: string) => {
    const responses = [
      await call(`/${id}/stream`, user),
      await call(`/${id}/messages`, user),
      await call(`/${id}/diff`, user),
      ...(await Promise.all(
        ['undo', 'redo', 'apply', 'delete'].map((name) => post(`/${id}/${name}`, { messageId: 'a' }, user)),
      )),
      await post(`/${id}/cancel`, undefined, user),
      await post(`/${id}/steer`, { text: 'Hi' }, user),
      await post('', { id, messages: [{ id: 'a', role: 'assistant', parts: [] }] }, user),
    ];
    return Promise.all(responses.map(async (response) => [response.status, await response.text()]));
  };
  expect(await visit('chat')).toEqual(await visit('absent'));
  expect((await post('', message('Wait'), user)).status).toBe(404);
  expect(sent('session/cancel')).toEqual([]);
});

const withFile = (url: string) => message('Go', { parts: [{ type: 'file', url }] });
test.each([
  ['no user', 401, message('Go'), { user: '' }],
  ['another origin', 403, message('Go'), { headers: { origin: 'http://other.test' } }],
  ['an opaque origin', 403, message('Go'), { headers: { origin: 'null' } }],
  ['a sibling site', 403, message('Go'), { headers: { 'sec-fetch-site': 'same-site' } }],
  ['too many bytes', 413, message('x'.repeat(2000), { messageId: '1' }), {}],
  ['no JSON', 400, undefined, { body: '{' }],
  ['null', 400, null, {}],
  ['no messages', 400, { id: 'chat', messages: [] }, {}],
  ['a null message', 400, { id: 'chat', messages: [null] }, {}],
  ['a system message', 400, { id: 'chat', messages: [{ id: '1', role: 'system', parts: [] }] }, {}],
  ['an empty message', 400, message(' '), {}],
  ['a path as its ID', 400, message('Go', { id: '../a' }), {}],
  ['a long ID', 400, message('Go', { id: 'a'.repeat(129) }), {}],
  ['a file to fetch', 400, withFile('blob:a'), {}],
  ['a broken data URL', 400, withFile('data:;base64,*'), {}],
])('a request with %s gets %d, and starts no agent', async (_name, status, body, init) => {
  const { post, agent } = serve(echo, { limits: { maxRequestBytes: 1024 } });
  expect([(await post('', body, init)).status, agent.received]).toEqual([status, []]);
});

test('the browser cannot choose the agent, the folder or the policy', async () => {
  const { post, sent, cwd } = serve([{ ask: { title: 'a' } }]);
  const body = { ...message('Go'), agent: 'other', cwd: '/', permissions: 'all' };
  const response = await post('', body, { headers: { origin: 'http://chat.test' } });
  expect(await response.text()).toContain('tool-approval-request');
  expect(sent('session/new')).toMatchObject([{ params: { cwd } }]);
});

test('wrong options are refused', async () => {
  expect(() => createChatHandler({ session: () => ({ agent: 'claude' }) })).toThrow(/authorize/);
  const { post, errors } = serve(echo, { session: { permissions: () => 'allow' } });
  await (await post('', message('Go'))).text();
  expect(errors).toMatchObject([{ code: 'invalid_options' }]);
});
