import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFlags, machine } from '../cli/command.js';
import { living } from '../process/processes.js';
import { writeFiles } from '../session/helpers.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { openEditor, startEditor } from './editor.js';

const keeper = (...args: string[]) =>
  agentFlags({ command: process.execPath, args: [join(import.meta.dirname, 'keeping-agent.mjs'), ...args] });

test('an idle agent is closed and resumed, and a later server lists and loads the session', async () => {
  const { editor, session } = await openEditor([...keeper(), '--idle-timeout', '0.2s']);
  const unused = await editor.open();
  const pid = Number(await session.ask('echo $PPID'));
  await expect.poll(() => living([pid])).toEqual([]);
  expect(await session.ask('echo again')).toBe('again\n');
  await editor.leave();

  const later = startEditor(keeper(), { user: editor.user });
  await later.initialize();
  const { sessions } = await later.request('session/list', { cwd: editor.user.cwd });
  expect(sessions).toEqual([{ sessionId: session.sessionId, cwd: editor.user.cwd }]);
  const loaded = await later.load(session.sessionId);
  expect(loaded.updates().flatMap(({ content }) => content?.text ?? [])).toEqual([
    'echo $PPID',
    `${pid}\n`,
    'echo again',
    'again\n',
  ]);
  expect(await (await later.load(unused.sessionId)).ask('echo fresh')).toBe('fresh\n');
  await expect(later.load('unknown')).rejects.toMatchObject({ data: { code: 'acp_session_resume_failed' } });

  const last = Number(await loaded.ask('echo $PPID'));
  await later.request('session/close', { sessionId: session.sessionId });
  expect(living([last])).toEqual([]);
});

test('/diff, /undo and /redo are answered by the server', async () => {
  const { editor, session } = await openEditor(keeper());
  const file = join(writeFiles(editor.user.cwd, { 'a.txt': 'old\n' }), 'a.txt');
  await session.ask('echo new > a.txt');
  expect(await session.ask('/diff')).toMatch(/modified a\.txt.*-old\n\+new/s);
  await expect(session.prompt('/undo everything')).rejects.toMatchObject({ code: -32602 });
  expect(await session.ask('/undo')).toContain('Undone');
  expect(readFileSync(file, 'utf8')).toBe('old\n');
  await expect(session.prompt('/undo')).rejects.toMatchObject({ code: -32603 });
  expect(await session.ask('/redo')).toContain('Redone');
  expect(readFileSync(file, 'utf8')).toBe('new\n');
});

test('by default an idle agent stays while it has turns to undo', async () => {
  // Half an hour passes in a moment.
  const clock =
    'const { setTimeout: real } = globalThis; globalThis.setTimeout = (run, ms, ...args) => real(run, ms > 29 * 6e4 && ms <= 30 * 6e4 ? 100 : ms, ...args);';
  const hurried = machine({
    NODE_OPTIONS: `--require ${join(writeFiles(temporaryFolder(), { 'clock.cjs': clock }), 'clock.cjs')}`,
  });
  const { editor, session } = await openEditor(keeper(), { user: hurried });
  await session.ask('echo new > a.txt');
  const pid = Number(await (await editor.open()).ask('echo $PPID'));
  await expect.poll(() => living([pid])).toEqual([]);
  expect(await session.ask('/undo')).toContain('deleted a.txt');
});

test('loading a session that is open says that its turns can no longer be undone', async () => {
  const { editor, session } = await openEditor(keeper());
  await session.ask('echo new > a.txt');
  expect(await (await editor.load(session.sessionId)).ask('true')).toContain('can no longer be undone');
});

test('after a crash, the editor sees what the turn had changed, and that it cannot be undone', async () => {
  const { session } = await openEditor(keeper());
  await session.ask('true');
  await expect(session.prompt('echo new > a.txt; kill -9 $PPID')).rejects.toMatchObject({
    data: { outcome: 'unknown' },
  });
  expect(session.text()).toMatch(/created a\.txt.*\+new/s);
  await expect(session.prompt('/undo')).rejects.toMatchObject({
    message: expect.stringContaining('since the agent last started'),
  });
  expect(session.text()).toContain('can no longer be undone');
});

test('one budget covers all the agents of a session', async () => {
  const { session } = await openEditor([...keeper(), '--idle-timeout', '0.1s', '--budget-tokens', '100']);
  for (const _turn of [1, 2]) {
    const pid = Number(/^\d+$/m.exec(await session.ask('echo; echo $PPID')));
    await expect.poll(() => living([pid])).toEqual([]);
  }
  await expect(session.prompt('true')).rejects.toMatchObject({
    data: { code: 'budget_exceeded', outcome: 'not_sent' },
  });
});

test("a turn whose check fails shows the check's output, and does not end normally", async () => {
  const { session } = await openEditor([...keeper(), '--verify', 'cat a.txt', '--verify-retries', '0']);
  await expect(session.prompt('touch b.txt')).rejects.toMatchObject({ data: { code: 'verification_failed' } });
  expect(session.text()).toContain('a.txt: No such file');
  await session.ask('touch a.txt');
});

test('a session goes on in its private copy, even when loaded without --isolate, until /apply', async () => {
  const capabilities = { fs: { readTextFile: true, writeTextFile: true } };
  const { editor, session } = await openEditor([...keeper(), '--isolate'], { capabilities });
  const { user } = editor;
  expect(await session.ask('echo one > a.txt')).toContain('/apply');
  expect(JSON.parse(await session.ask('offer')).initialize.clientCapabilities.fs.writeTextFile).toBe(false);
  await editor.leave();

  const later = startEditor(keeper(), { user });
  await later.initialize(capabilities);
  const loaded = await later.load(session.sessionId);
  await loaded.ask('echo two >> a.txt; echo b > b.txt');
  expect(existsSync(join(user.cwd, 'a.txt'))).toBe(false);
  expect(await loaded.ask('/apply --exclude b.txt')).toContain('created a.txt');
  expect(readFileSync(join(user.cwd, 'a.txt'), 'utf8')).toBe('one\ntwo\n');
  expect(existsSync(join(user.cwd, 'b.txt'))).toBe(false);
});

test('/apply says that the latest check failed', async () => {
  const { session } = await openEditor([...keeper(), '--isolate', '--verify', 'false', '--verify-retries', '0']);
  await expect(session.prompt('touch a.txt')).rejects.toMatchObject({ data: { code: 'verification_failed' } });
  expect(await session.ask('/apply')).toMatch(/created a.txt.*latest check of this work failed/s);
});

test('without a private copy, /apply is not sent to the agent', async () => {
  const { session } = await openEditor(keeper());
  await expect(session.prompt('/apply')).rejects.toMatchObject({ message: expect.stringContaining('--isolate') });
});

test('the editor signs in by a method of the agent, or by our own command on a terminal', async () => {
  const editor = startEditor(keeper('--locked'));
  expect((await editor.initialize({ auth: { terminal: true } })).authMethods).toEqual([
    { id: 'key', name: 'Key' },
    { id: 'acp-host-login', name: expect.any(String), type: 'terminal', args: ['--login'] },
  ]);
  await expect(editor.open()).rejects.toMatchObject({ code: -32000 });
  await expect(editor.request('authenticate', { methodId: 'tui' })).rejects.toMatchObject({ code: -32602 });
  await editor.request('authenticate', { methodId: 'key' });
  expect(await (await editor.open()).ask('echo in')).toBe('in\n');

  const user = machine();
  const terminal = user.inTerminal('serve', ...keeper('--locked'), '--login');
  await terminal.after('How do you want to sign in?', '\r');
  expect(await terminal.status).toBe(0);
  expect(existsSync(join(user.home, 'signed-in'))).toBe(true);
});

test('a stored record of version 1 opens its conversation', async () => {
  const user = machine();
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const sample = readFileSync(join(import.meta.dirname, 'editor-session-v1.json'), 'utf8');
  const state = process.platform === 'darwin' ? 'Library/Application Support' : '.local/state';
  writeFiles(user.home, {
    [`${state}/acp-host/editor-sessions/${sha256(JSON.stringify([user.cwd, null]))}/prompted/${sha256('sample')}.json`]:
      sample.replace('/project', user.cwd),
    'conversations/stored': '{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Earlier"}}',
  });
  const editor = startEditor(keeper(), { user });
  await editor.initialize();
  expect((await editor.load('sample')).text()).toBe('Earlier');
});
