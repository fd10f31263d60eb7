import { readdirSync } from 'node:fs';
import { listWorkspaces } from 'acp-host';
import { expect, test } from 'vitest';
import { writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { serve } from './client.js';

/** Each prompt is the name of a file to create. */
const AGENT = `
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === 'session/prompt') require('node:fs').writeFileSync(params.prompt.at(-1).text, 'new\\n');
  const result = {
    initialize: { protocolVersion: 1, agentCapabilities: { sessionCapabilities: { resume: {} } } },
    'session/new': { sessionId: 'one' },
    'session/prompt': { stopReason: 'end_turn' },
  }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: result ?? {} }));
});`;

function project(tracking: object) {
  const [cwd, store, env] = [temporaryFolder(), new Map(), { XDG_STATE_HOME: temporaryFolder() }];
  const session = { agent: { command: process.execPath, args: ['-e', AGENT] }, permissions: 'all', env, ...tracking };
  function start() {
    const server = serve([], { cwd, store, session });
    const diff = async () => (await server.call('/chat/diff')).json();
    const act = async (name: string, messageId?: string, more = {}) =>
      (await server.post(`/chat/${name}`, { messageId, ...more })).json();
    return { ...server, diff, act, chat: server.tab() };
  }
  return { cwd, start, files: () => readdirSync(cwd), copies: () => listWorkspaces({ env }) };
}

test("a turn's changes are a part, and a second click on undo takes back no second turn", async () => {
  const { start, files } = project({ trackChanges: true });
  const { chat, diff, act, history, handler } = start();
  for (const text of ['a', 'b']) await chat.sendMessage({ text });
  expect(chat.partsOf('data-changes')).toMatchObject([
    { data: { changes: [{ path: 'b', changeKind: 'created' }], patch: expect.stringContaining('+new') } },
  ]);
  const { changes, undo, redo, apply } = await diff();
  expect([changes.length, undo, redo, apply]).toEqual([2, chat.lastMessage.id, undefined, undefined]);

  const isUndone = async () => (await history()).at(-1).parts.at(-1).data.undone;
  const clicks = await Promise.all([act('undo', undo), act('undo', undo)]);
  expect(clicks).toMatchObject([{ changes: [{ path: 'b' }] }, { code: 'chat_moved_on' }]);
  expect([files(), await isUndone()]).toEqual([['a'], true]);
  await act('redo', (await diff()).redo);
  expect([files(), await isUndone()]).toEqual([['a', 'b'], undefined]);
  expect(await act('apply', undo)).toMatchObject({ code: 'nothing_to_apply' });

  await handler.close();
  expect(await start().act('undo', undo)).toMatchObject({ code: 'nothing_to_undo' });
});

test('a chat keeps its copy across restarts, and applies it with or without a session', async () => {
  const { cwd, start, files, copies } = project({ isolate: true });
  const first = start();
  await first.chat.sendMessage({ text: 'a' });
  const { apply: stale } = await first.diff();
  await first.handler.close();

  const second = start();
  for (const text of ['b', 'c']) await second.chat.sendMessage({ text });
  const { apply } = await second.diff();
  expect([await second.act('apply', stale), files()]).toMatchObject([{ code: 'chat_moved_on' }, []]);
  writeFiles(cwd, { c: 'mine\n' });
  expect(await second.act('apply', apply)).toMatchObject({ code: 'workspace_conflict', paths: ['c'] });
  for (const more of [{ allow: ['c'] }, { exclude: ['../c'] }])
    expect((await second.post('/chat/apply', { messageId: apply, ...more })).status).toBe(400);
  await second.act('apply', apply, { exclude: ['b', 'c'] });
  await second.handler.close();

  const third = start();
  expect((await third.diff()).changes.map(({ path }) => path)).toEqual(['b', 'c']);
  await third.act('apply', apply, { exclude: ['c'] });
  expect(files()).toEqual(['a', 'b', 'c']);
  const { keptWorkspace } = await third.act('delete');
  expect((await copies()).map(({ id }) => id)).toEqual([keptWorkspace]);
});

test('the workspace is left alone while the agent works', async () => {
  const { tab, call, post } = serve([{ ask: { title: 'a' } }]);
  await tab().sendMessage({ text: 'Go' });
  for (const response of [await call('/chat/diff'), await post('/chat/undo', { messageId: 'a' })])
    expect([response.status, (await response.json()).code]).toEqual([409, 'turn_in_progress']);
});
