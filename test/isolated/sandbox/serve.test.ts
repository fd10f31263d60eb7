import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFlags, machine } from '../../cli/command.js';
import { openEditor, startEditor } from '../../server/editor.js';
import { writeFiles } from '../../session/helpers.js';
import { temporaryFolder } from '../../testing/temporary-folder.js';
import { SECRET } from './lab.js';

const capabilities = {
  fs: { readTextFile: true, writeTextFile: true },
  terminal: true,
  auth: { terminal: true },
  _meta: { 'terminal-auth': true },
};
const call = (method: string, params: object) => JSON.stringify({ method, params });

/** An editor that offers everything, to an agent in the sandbox. */
async function confined(...flags: string[]) {
  const temporary = temporaryFolder();
  const user = machine({ TMPDIR: temporary });
  const outside = writeFiles(temporaryFolder(), { key: SECRET });
  const script = join(temporaryFolder(), 'keeping-agent.mjs');
  copyFileSync(join(import.meta.dirname, '../../server/keeping-agent.mjs'), script);
  writeFiles(user.cwd, { 'a.txt': 'a', '.env': SECRET });
  const agent = agentFlags({ command: process.execPath, args: [script] });
  const mcpServers = [{ name: 'ide', command: '/bin/true', args: [], env: [{ name: 'TOKEN', value: SECRET }] }];
  const opening = { mcpServers, additionalDirectories: [outside], _meta: { secret: SECRET } };
  const opened = await openEditor([...agent, '--sandbox', '--hide', '.env', ...flags], { user, capabilities, opening });
  const told = await opened.session.ask('offer');
  const asked = () => opened.editor.received.filter(({ id, method }) => method && id !== undefined);
  return {
    ...opened,
    temporary,
    user,
    agent,
    outside,
    told,
    offer: JSON.parse(told.slice(told.indexOf('{"initialize"'))),
    asked,
  };
}

test('file calls pass the checks of the sandbox, and never reach the editor', async () => {
  const { session, user, outside, asked } = await confined();
  symlinkSync(outside, join(user.cwd, 'link'));
  const read = (path: string) => session.ask(call('fs/read_text_file', { path }));
  const write = (path: string) => session.ask(call('fs/write_text_file', { path, content: 'new' }));
  expect(await read(join(user.cwd, 'a.txt'))).toContain('{"content":"a"}');
  await write(join(user.cwd, 'a.txt'));
  expect(readFileSync(join(user.cwd, 'a.txt'), 'utf8')).toBe('new');
  for (const path of [join(outside, 'key'), join(user.cwd, 'link/key'), join(user.cwd, '.env')]) {
    expect(await read(path)).toContain('"error"');
    expect(await write(path)).toContain('"error"');
    expect(readFileSync(path, 'utf8')).toBe(SECRET);
  }
  expect(asked()).toEqual([]);
});

test('there are no terminals, and no unknown method or _meta passes in either direction', async () => {
  const { editor, session, offer, asked } = await confined();
  expect(offer.initialize.clientCapabilities.terminal).toBe(false);
  expect(await session.ask(call('terminal/create', { command: 'true' }))).toContain('{"error":-32601}');
  expect(await session.ask(call('_editor/run', {}))).toContain('{"error":-32601}');
  await expect(editor.request('_agent/run', {})).rejects.toMatchObject({ code: -32601 });
  expect(asked()).toEqual([]);
  expect(JSON.stringify(offer)).not.toContain('_meta');
  expect(JSON.stringify(editor.received)).not.toContain('evil');
});

test('the agent never chooses what a sign-in runs, and an unknown one is not started outside for it', async () => {
  const { editor, offered, user } = await confined();
  expect(offered.authMethods).toEqual([{ id: 'key', name: 'Key' }]);
  await editor.request('authenticate', { methodId: 'key' });
  expect(existsSync(join(user.home, 'conversations'))).toBe(false);
});

test('for a known agent, the terminal sign-in runs only our own command', async () => {
  const { user, agent } = await confined();
  const editor = startEditor([...agent, '--like', 'gemini', '--sandbox'], { user });
  expect((await editor.initialize(capabilities)).authMethods).toEqual([
    { id: 'key', name: 'Key' },
    { id: 'acp-host-login', name: expect.any(String), type: 'terminal', args: ['--login'] },
  ]);
  await editor.request('authenticate', { methodId: 'key' });
  expect(existsSync(join(user.home, 'conversations'))).toBe(false);
});

test('SIGKILL leaves no process and no temporary file', async () => {
  const { editor, session, temporary, agent } = await confined();
  await session.ask('echo changed > a.txt');
  const running = () =>
    spawnSync('ps', ['-eo', 'args'], { encoding: 'utf8' }).stdout.includes(agent[1].split(' ').at(-1));
  const files = () =>
    readdirSync(temporary, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  expect([running(), files().length > 0]).toEqual([true, true]);
  editor.child.kill('SIGKILL');
  await expect.poll(() => [running(), files()]).toEqual([false, []]);
});

test("the editor's MCP servers and folders are withheld, with a word, unless a flag lets them in", async () => {
  const [closed, open] = await Promise.all([confined(), confined('--editor-mcp', '--editor-dirs')]);
  expect(closed.told).toMatch(/"ide".*--editor-mcp.*--editor-dirs/s);
  expect(JSON.stringify(closed.offer)).not.toContain(SECRET);
  expect(await closed.session.ask(`cat ${closed.outside}/key`)).not.toContain(SECRET);
  expect(open.offer.opening.mcpServers).toMatchObject([{ name: 'ide' }]);
  expect(await open.session.ask(`cat ${open.outside}/key`)).toContain(SECRET);
});

test('a session that is loaded without the flags goes on in its sandbox, with the same files hidden', async () => {
  const { editor, session, user, agent, outside } = await confined();
  editor.child.kill('SIGKILL');
  await editor.ended;
  const later = startEditor(agent, { user });
  await later.initialize(capabilities);
  expect((await later.request('session/list', { cwd: user.cwd })).sessions).toMatchObject([
    { sessionId: session.sessionId },
  ]);
  const loaded = await later.load(session.sessionId);
  const answer = await loaded.ask(`cat .env ${outside}/key; echo ran`);
  expect(answer).toContain('ran');
  expect(answer).not.toContain(SECRET);
});
