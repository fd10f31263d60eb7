import { cpSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read } from '../docs/pages.js';
import { writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { message, RESUMES, serve } from './client.js';

const FILE = '31e06f7d89feb99a0e6c0affe198748c';
const echo = {
  initialize: RESUMES,
  turns: [(turn) => (turn.text === 'Wait' ? turn.hang('until-cancel') : turn.say(turn.text))],
};
const say = async ({ post }, text: string, id = 'chat') => (await post('', message(text, { id }))).text();
const questions = (messages) => messages.flatMap(({ id, role }) => (role === 'user' ? id : []));

/** A store that refuses finished answers while `isDown`. */
function failingStore() {
  const chats = new Map();
  const store = {
    isDown: true,
    chats,
    get: (id) => chats.get(id),
    set(id, chat) {
      if (store.isDown && chat.messages.at(-1).metadata.outcome === 'completed') throw new Error('Down');
      chats.set(id, chat);
    },
  };
  return store;
}

test('handlers that take turns on one store lose no turn, and the agent that missed one is resumed', async () => {
  const options = { store: temporaryFolder(), cwd: temporaryFolder() };
  const [a, b] = [serve(echo, options), serve(echo, options)];
  await say(a, 'One');
  await say(b, 'Two');
  await say(a, 'Three');
  expect([questions(await b.history()), a.sent('session/resume').length]).toEqual([['One', 'Two', 'Three'], 1]);

  await b.post('/chat/delete');
  expect((await a.call('/chat/messages')).status).toBe(404);
});

test.each(['later', 'on close'])('a last write that failed is tried again %s', async (when) => {
  const store = failingStore();
  const server = serve(echo, { store, limits: { idleTimeoutMs: 10 } });
  expect(await say(server, 'One')).toContain('chat_not_stored');
  await expect.poll(() => server.agent.openConnections).toBe(0);
  store.isDown = false;
  if (when === 'on close') await server.handler.close();
  await expect.poll(() => store.chats.get('chat').messages[1].metadata.outcome).toBe('completed');
});

test('a write that is tried again does not overwrite a newer chat', async () => {
  const [store, cwd] = [failingStore(), temporaryFolder()];
  const [a, b] = [serve(echo, { store, cwd }), serve(echo, { store: store.chats, cwd })];
  await say(a, 'One');
  await say(b, 'Two');
  store.isDown = false;
  await a.handler.close();
  expect(questions(store.chats.get('chat').messages)).toEqual(['One', 'Two']);
});

test('approvals add to a folder without rewriting the chat, and a server that takes over finds them', async () => {
  const store = temporaryFolder();
  const chat = serve(
    ['a', 'b', 'c'].map((title) => ({ ask: { title, output: `ran ${title}` } })),
    { store },
  ).tab();
  await chat.sendMessage({ text: 'Go' });
  const before = readFileSync(join(store, `${FILE}.json`), 'utf8');
  await chat.answer(true);
  await chat.answer(true);
  const progress = () => readFileSync(join(store, `${FILE}.progress`), 'utf8');
  await expect.poll(progress).toContain('ran b');
  expect([readFileSync(join(store, `${FILE}.json`), 'utf8'), progress().split('"output":"ran a"').length]).toEqual([
    before,
    2,
  ]);

  const copy = temporaryFolder();
  cpSync(store, copy, { recursive: true });
  const [, { parts, metadata }] = await serve(echo, { store: copy }).history();
  expect([metadata.outcome, parts.flatMap(({ output }) => output ?? [])]).toEqual(['unknown', ['ran a', 'ran b']]);
  await chat.answer(true);
  expect(readdirSync(store)).toEqual([`${FILE}.json`]);
});

test('a progress file of version 1 is read, but not its torn line or one for an earlier write', async () => {
  const store = writeFiles(temporaryFolder(), {
    [`${FILE}.json`]: JSON.stringify({
      ...JSON.parse(read('test/surface/samples/chat-v1.json')),
      updatedAt: '2026-01-02T00:00:00.000Z',
    }),
    [`${FILE}.progress`]: read('test/surface/samples/chat-v1.progress'),
  });
  const { parts } = (await serve(echo, { store }).history()).at(-1);
  expect(parts.map(({ text }) => text)).toEqual(['One', 'Two']);
});

test('a store of your own gets no write for each approval', async () => {
  const chats = new Map();
  let writes = 0;
  const store = { get: (id) => chats.get(id), set: (id, chat) => writes++ >= 0 && chats.set(id, chat) };
  const chat = serve(Array(5).fill({ ask: { title: 'a' } }), { store }).tab();
  await chat.sendMessage({ text: 'Go' });
  while (chat.approval) await chat.answer(true);
  expect(writes).toBeLessThan(6);
});

test('what a killed write left is removed, and a damaged chat harms no other', async () => {
  const store = writeFiles(temporaryFolder(), { [`${FILE}.json.123`]: '{', [`${FILE}.json`]: '{', 'mine.json.1': '' });
  for (const name of readdirSync(store)) utimesSync(join(store, name), 0, 0);
  const server = serve(echo, { store });
  expect([(await server.call('/chat/messages')).status, (await server.post('', message('One'))).status]).toEqual([
    500, 500,
  ]);
  expect(await say(server, 'One', 'other')).toContain('"completed"');
  expect(readdirSync(store).filter((name) => !name.endsWith('.json'))).toEqual(['mine.json.1']);
  expect(readFileSync(join(store, `${FILE}.json`), 'utf8')).toBe('{');
});

test('deleting a chat ends its turn and its agent, and removes its files', async () => {
  const store = temporaryFolder();
  const { post, call, agent } = serve(echo, { store });
  const stream = (await post('', message('Wait'))).text();
  await agent.waitFor('session/prompt');
  writeFileSync(join(store, `${FILE}.json.123`), '{');
  expect(await (await post('/chat/delete')).json()).toEqual({});
  expect([agent.openConnections, readdirSync(store), (await call('/chat/messages')).status]).toEqual([0, [], 404]);
  expect(await stream).toContain('"canceled"');
});

test('a store that cannot delete keeps nothing of a deleted chat', async () => {
  const chats = new Map();
  const server = serve(echo, { store: { get: (id) => chats.get(id), set: (id, chat) => chats.set(id, chat) } });
  await say(server, 'SECRET');
  await server.post('/chat/delete');
  expect(JSON.stringify([...chats])).not.toMatch(/SECRET|ann/);
  expect((await server.call('/chat/messages')).status).toBe(404);
  await say(server, 'Again');
  expect(questions(await server.history())).toEqual(['Again']);
});
