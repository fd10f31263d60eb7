import { setImmediate as nextTick } from 'node:timers/promises';
import { defineTool } from 'acp-host';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { deferred } from '../../src/support/deferred.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { message, plain, RESUMES, serve } from './client.js';

test('each kind of output arrives as a part, and the history has the same parts', async () => {
  const { tab, history } = serve([
    { think: 'Hm.' },
    { plan: ['Read'] },
    { tool: { title: 'Edit', diff: { path: 'a.txt', oldText: 'a', newText: 'b' } } },
    { tool: { title: 'Test', input: { command: 'make' }, terminal: { output: ['one ', 'two'], exitCode: 2 } } },
    { plan: [{ content: 'Read', status: 'completed' }] },
    { say: 'Do' },
    { say: 'ne.' },
    { update: { sessionUpdate: 'usage_update', used: 5, size: 100 } },
    { respond: { stopReason: 'end_turn', usage: { inputTokens: 3, outputTokens: 4, totalTokens: 7 } } },
  ]);
  const chat = tab();
  await chat.sendMessage({ text: 'Go' });

  expect(chat.status).toBe('ready');
  expect(chat.lastMessage).toMatchObject({
    metadata: { outcome: 'completed', usage: { outputTokens: 4 }, context: { usedTokens: 5 } },
    parts: [
      { type: 'data-warning', data: { code: 'policy_may_not_hold' } },
      { type: 'reasoning', text: 'Hm.', state: 'done' },
      { type: 'data-plan', data: [{ text: 'Read', status: 'completed' }] },
      { title: 'Edit', state: 'output-available', toolMetadata: { content: [{ oldText: 'a', newText: 'b' }] } },
      { type: 'data-warning', data: { code: 'policy_bypassed' } },
      { title: 'Test', state: 'output-error', input: { command: 'make' }, errorText: 'one two' },
      { type: 'text', text: 'Done.', state: 'done' },
    ],
  });
  expect(await history()).toEqual(plain(chat.messages));
});

test.each([
  ['failed', { fail: { code: -32603, message: 'SECRET' } }, /./],
  ['unknown', { crash: { stderr: 'SECRET' } }, /never said how this turn ended/],
])("a turn that is %s says so, without the agent's error text, and the chat goes on", async (outcome, step, error) => {
  const turns = [(turn) => (turn.text === 'Go' ? play(turn) : turn.say('Back.'))];
  const play = (turn) => turn.say('Half').then(() => turn[Object.keys(step)[0]](Object.values(step)[0]));
  const { tab, history, errors } = serve({ initialize: RESUMES, turns });
  const chat = tab();
  await chat.sendMessage({ text: 'Go' });
  expect([chat.status, chat.text, chat.lastMessage.metadata.outcome]).toEqual(['error', 'Half', outcome]);
  expect(chat.error.message).toMatch(error);
  expect(errors).toHaveLength(1);
  if (outcome === 'failed') expect(errors[0].message).toContain('SECRET');
  expect(JSON.stringify([chat.error.message, chat.messages, await history()])).not.toContain('SECRET');

  await chat.sendMessage({ text: 'Again' });
  expect(chat.text).toBe('Back.');
});

test('an agent that cannot start fails the turn, and only the log has the details', async () => {
  const { tab, errors } = serve([], { session: { agent: { command: '/SECRET/agent' } } });
  const chat = tab();
  await chat.sendMessage({ text: 'Go' });
  expect(chat.lastMessage.metadata).toMatchObject({ outcome: 'failed', reason: 'not_dispatched' });
  expect(chat.error.message).not.toContain('SECRET');
  expect(String(errors)).toContain('SECRET');
});

test('what a host tool throws goes to the log alone', async () => {
  const lookUp = defineTool({
    description: 'Fails',
    input: z.object({}),
    run: () => Promise.reject(new Error('SECRET')),
  });
  const initialize = { agentCapabilities: { mcpCapabilities: { http: true } } };
  const { tab, errors } = serve(
    { initialize, turns: [[{ mcp: { name: 'lookUp' } }]] },
    { session: { tools: { lookUp } } },
  );
  const chat = tab();
  await chat.sendMessage({ text: 'Go' });
  expect(JSON.stringify(chat.messages)).toContain('host_tool_failed');
  expect(JSON.stringify(chat.messages)).not.toContain('SECRET');
  expect(String(errors)).toContain('SECRET');
});

test('a dropped connection cancels nothing, any tab rejoins from the start, and cancel ends the turn', async () => {
  const { tab, call, post, history, sent } = serve([{ say: 'One ' }, { hang: 'until-cancel' }, { say: 'two' }]);
  const first = tab();
  expect((await call('/chat/stream')).status).toBe(204);
  void first.sendMessage({ text: 'Go' });
  await expect.poll(() => first.text).toBe('One ');
  await first.stop();

  const tabs = [first, tab(await history()), tab()];
  const resumed = tabs.map((each) => each.resumeStream());
  await expect.poll(() => tabs.map(({ status }) => status)).toEqual(Array(3).fill('streaming'));
  expect(sent('session/cancel')).toEqual([]);
  expect((await post('', message('Other'))).status).toBe(409);
  expect((await post('/chat/cancel')).status).toBe(204);
  await Promise.all(resumed);
  for (const each of tabs) expect([each.text, each.lastMessage.metadata.outcome]).toEqual(['One two', 'canceled']);
  expect((await call('/chat/stream')).status).toBe(204);
});

test('a stop while the agent starts sends no prompt', async () => {
  const { post, history, sent, agent, errors } = serve({ handlers: { 'session/new': [{ hang: 'forever' }] } });
  await post('', message('Go'));
  await agent.waitFor('session/new');
  await post('/chat/cancel');
  expect((await history())[1].metadata).toEqual({ outcome: 'canceled', reason: 'not_dispatched' });
  expect([sent('session/prompt'), errors]).toEqual([[], []]);
});

test('only the newest message is sent, with its attachments, and only once', async () => {
  const { post, sent } = serve([{ say: 'Read.' }]);
  const file = {
    type: 'file',
    mediaType: 'text/plain',
    filename: 'a.txt',
    url: `data:text/plain;base64,${btoa('FILE')}`,
  };
  const body = message('New', { parts: [file] });
  body.messages.unshift(...message('Old').messages);
  const send = async () => (await post('', body)).text();
  for (const stream of [...(await Promise.all([send(), send()])), await send()]) expect(stream).toContain('Read.');

  expect((await post('', { ...body, trigger: 'regenerate-message' })).status).toBe(409);
  expect((await post('', message('Edited', { messageId: 'New' }))).status).toBe(409);
  expect(sent('session/prompt')).toHaveLength(1);
  const prompt = JSON.stringify(sent('session/prompt'));
  expect(prompt).toMatch(/New.*FILE/);
  expect(prompt).not.toContain('Old');
});

test('an attachment that is neither text nor an image is named, and nothing is sent', async () => {
  const { tab, sent } = serve([{ say: 'Read.' }]);
  const chat = tab();
  await chat.sendMessage({ files: [{ type: 'file', mediaType: 'a/b', filename: 'a.bin', url: 'data:;base64,AP8=' }] });
  expect(chat.error.message).toMatch(/not sent.*a\.bin/);
  expect(sent('session/prompt')).toEqual([]);
  await chat.sendMessage({ text: 'Go' });
  expect(chat.text).toBe('Read.');
});

test('a steering message joins the running answer', async () => {
  const steered = deferred<void>();
  const { tab, post } = serve({
    initialize: { _meta: { steering: { supported: true } } },
    handlers: { '_session/steering': () => ({ outcome: 'injected' }) },
    turns: [(turn) => turn.say('Working').then(() => steered.promise)],
  });
  const chat = tab();
  const done = chat.sendMessage({ text: 'Go' });
  await expect.poll(() => chat.text).toBe('Working');
  expect(await (await post('/chat/steer', { text: 'Use tabs' })).json()).toEqual({ steered: true });
  steered.resolve();
  await done;
  expect(chat.partsOf('steering-message')).toMatchObject([{ parts: [{ text: 'Use tabs' }] }]);
  expect(await (await post('/chat/steer', { text: 'Late' })).json()).toEqual({ steered: false });
});

test('a browser that reads nothing holds nobody back, and what is kept for it is bounded', async () => {
  const { tab, post, history } = serve([{ flood: { chunks: 2000, text: 'x'.repeat(10_000) } }]);
  const stalled = await post('', message('Go'));
  await expect.poll(async () => (await history())[1].metadata.outcome).toBe('completed');
  const chat = tab(await history());
  expect(chat.partsOf('data-warning').at(-1).data.code).toBe('message_truncated');
  const late = await stalled.text();
  expect(late).toContain(chat.text);
  expect(late.length).toBeLessThan(1.1 * 2 ** 20);
});

test("a user's newest images come back, by their true type, and push no words out of the history", async () => {
  const { post, history } = serve({ initialize: { agentCapabilities: { promptCapabilities: { image: true } } } });
  const header = Buffer.from('89504e470d0a1a0a0000000d494844520000000100000001', 'hex');
  const data = Buffer.concat([header, Buffer.alloc(2 ** 21)]).toString('base64');
  const parts = [{ type: 'file', filename: 'a.png', url: `data:text/html;base64,${data}` }];
  for (const text of ['1', '2', '3', '1'])
    expect(await (await post('', message(text, { parts }))).text()).toContain('"completed"');
  const images = (await history()).flatMap(({ role, parts }) => (role === 'user' ? parts[0].data : []));
  expect(images.map(({ name, url }) => [name, url && url === `data:image/png;base64,${data}`])).toEqual([
    ['a.png', undefined],
    ['a.png', undefined],
    ['a.png', true],
  ]);
});

test('a stop does not reach the message that follows it, however slow the store is', async () => {
  const store = new Map();
  const options = { store, cwd: temporaryFolder() };
  const script = { initialize: RESUMES, turns: [(turn) => turn.say(turn.text)] };
  const earlier = serve(script, options);
  await earlier.tab().sendMessage({ text: 'One' });
  await earlier.handler.close();

  const [reading, written] = [deferred(), deferred()];
  let reads = 0;
  // The stop's read of the chat lasts until the message is stored, or the message has had every chance to be.
  async function get(id: string) {
    if (reads++ > 0) return store.get(id);
    reading.resolve();
    await Promise.race([written.promise, nextTick().then(() => nextTick())]);
    return nextTick(store.get(id));
  }
  const set = (id: string, chat: unknown) => written.resolve(void store.set(id, chat));
  const { post, history } = serve(script, { ...options, store: { get, set } });
  const stopped = post('/chat/cancel');
  await reading.promise;
  await Promise.all([stopped, (await post('', message('Two'))).text()]);
  expect((await history()).at(-1).metadata.outcome).toBe('completed');
});
