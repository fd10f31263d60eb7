import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { listWorkspaces } from 'acp-host';
import { expect, test } from 'vitest';
import { writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { serve } from './client.js';

/** A prompt's last line is the name of a file to create. The whole prompt is kept in the file that HEARD names. */
const AGENT = `
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const update = (update) => send({ method: 'session/update', params: { sessionId: 'one', update } });
  const cost = (amount) => update({ sessionUpdate: 'usage_update', used: 1, size: 9, cost: { amount, currency: 'USD' } });
  if (method === 'session/resume') cost(10);
  if (method === 'session/prompt') {
    const text = params.prompt.map(({ text }) => text).join('');
    const path = require('node:path').resolve(text.split('\\n').at(-1));
    require('node:fs').writeFileSync(process.env.HEARD, text);
    require('node:fs').writeFileSync(path, 'new\\n');
    const shown = { title: 'Write ' + path, locations: [{ path }], content: [{ type: 'diff', path, newText: 'new' }] };
    update({ sessionUpdate: 'tool_call', toolCallId: 't' + id, kind: 'edit', status: 'completed', ...shown });
    cost(text === 'a' ? 10 : 11);
  }
  const result = {
    initialize: { protocolVersion: 1, agentCapabilities: { sessionCapabilities: { resume: {} } } },
    'session/new': { sessionId: 'one' },
    'session/prompt': { stopReason: 'end_turn' },
  }[method];
  if (id !== undefined) send({ id, result: result ?? {} });
});`;

function project(tracking: object) {
  const [cwd, store] = [temporaryFolder(), new Map()];
  const env = { XDG_STATE_HOME: temporaryFolder(), HEARD: join(temporaryFolder(), 'heard') };
  const session = { agent: { command: process.execPath, args: ['-e', AGENT] }, permissions: 'all', env, ...tracking };
  function start() {
    const server = serve([], { cwd, store, session });
    const diff = async () => (await server.call('/chat/diff')).json();
    const act = async (name: string, token?: string, more = {}) =>
      (await server.post(`/chat/${name}`, { token, ...more })).json();
    return { ...server, diff, act, chat: server.tab() };
  }
  const heard = () => readFileSync(env.HEARD, 'utf8');
  return { cwd, store, start, heard, files: () => readdirSync(cwd), copies: () => listWorkspaces({ env }) };
}

test('a warning about changes names the server’s paths in the log alone', async () => {
  const { start, cwd } = project({ trackChanges: true });
  writeFiles(cwd, { '.gitignore': '#'.repeat(2 ** 24 + 1) });
  const { chat, errors } = start();
  await chat.sendMessage({ text: 'a' });
  const warnings = chat.lastMessage.parts.filter(({ type }) => type === 'data-warning');
  expect(JSON.stringify(warnings)).toContain('changes_incomplete');
  expect(JSON.stringify(warnings)).not.toContain(cwd);
  expect(String(errors)).toContain(cwd);
});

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
    expect((await second.post('/chat/apply', { token: apply, ...more })).status).toBe(400);
  await second.act('apply', apply, { exclude: ['b', 'c'] });
  const { apply: rest } = await second.diff();
  await second.handler.close();

  const third = start();
  expect((await third.diff()).changes.map(({ path }) => path)).toEqual(['b', 'c']);
  await third.act('apply', rest, { exclude: ['c'] });
  expect(files()).toEqual(['a', 'b', 'c']);
  const { keptWorkspace } = await third.act('delete');
  expect((await copies()).map(({ id }) => id)).toEqual([keptWorkspace]);
});

test('a stale tab does not apply work that another tab has brought back since', async () => {
  const { start, files } = project({ isolate: true });
  const { chat, diff, act } = start();
  for (const text of ['a', 'b']) await chat.sendMessage({ text });
  await act('undo', (await diff()).undo);
  const { apply, redo } = await diff();
  await act('redo', redo);
  expect([await act('apply', apply), files()]).toMatchObject([{ code: 'chat_moved_on' }, []]);
});

test('the agent hears of an undo once, in the same session or a later one', async () => {
  const { start, heard } = project({ trackChanges: true });
  const first = start();
  for (const text of ['a', 'b']) {
    await first.chat.sendMessage({ text });
    await first.act('undo', (await first.diff()).undo);
  }
  const undone = () => heard().match(/(?<=undid .*)"\w"/g);
  expect(undone()).toEqual(['"a"']);
  await first.handler.close();

  const { chat } = start();
  await chat.sendMessage({ text: 'c' });
  expect(undone()).toEqual(['"b"']);
  await chat.sendMessage({ text: 'd' });
  expect(heard()).toBe('d');
});

test("a tool names a private copy's files from its top, and any other file in full", async () => {
  const { start, cwd } = project({ isolate: true });
  const { chat } = start();
  for (const path of ['a', join(cwd, 'b')]) {
    await chat.sendMessage({ text: path });
    const toolMetadata = { locations: [{ path }], content: [{ path }] };
    expect(chat.tools).toMatchObject([{ title: `Write ${path}`, toolMetadata }]);
  }
});

test('what a resumed agent says it had cost before is not counted again', async () => {
  const { start, store } = project({ budget: { costUsd: 100 } });
  for (const text of ['a', 'b']) {
    const { chat, handler } = start();
    await chat.sendMessage({ text });
    await handler.close();
  }
  expect(store.get('chat').spent.costUsd).toBe(11);
});

test('the workspace is left alone while the agent works', async () => {
  const { tab, call, post } = serve([{ ask: { title: 'a' } }]);
  await tab().sendMessage({ text: 'Go' });
  for (const response of [await call('/chat/diff'), await post('/chat/undo', { token: 'a' })])
    expect([response.status, (await response.json()).code]).toEqual([409, 'turn_in_progress']);
});
