import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { openEditor } from '../server/editor.js';
import { agentFrom } from '../session/helpers.js';
import { chunk, response } from '../session/wire-agent.js';
import { agentFlags, KEYS, machine } from './command.js';

/** An agent at a URL, which notes what it gets. `answers` replaces the result or the error of a method. */
async function serve(answers = {}, beforeAnswer?: object) {
  const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const seen = { headers: [], messages: [] };
  const result = {
    protocolVersion: 1,
    sessionId: 's',
    agentCapabilities: { loadSession: true },
    stopReason: 'end_turn',
  };
  server.on('connection', (socket, request) => {
    seen.headers.push(request.headers);
    const send = (message: object) => socket.send(JSON.stringify(message));
    socket.on('message', (text) => {
      const { id, method, params } = JSON.parse(text);
      seen.messages.push({ method, params });
      if (method === 'session/prompt') send(beforeAnswer ?? chunk('Done.'));
      if (method === 'session/prompt' && beforeAnswer) return;
      if (method && id !== undefined)
        send(answers[method] ? { jsonrpc: '2.0', id, ...answers[method] } : response(id, result));
    });
  });
  const url = `ws://127.0.0.1:${server.address().port}/acp`;
  return { ...seen, url, flags: ['--url', url, '--cwd', '/only/there'] };
}

test('serve reaches an agent at a URL, which gets neither the files nor the MCP servers of the editor', async () => {
  const agent = await serve();
  const capabilities = { fs: { readTextFile: true, writeTextFile: true } };
  const opening = { mcpServers: [{ name: 'ide', command: '/bin/true', args: [], env: [] }] };
  const { editor, session } = await openEditor(agent.flags, { capabilities, opening });
  expect(await session.ask('Go')).toMatch(/on another machine.*Done\./s);
  await editor.load(session.sessionId);
  const sent = (name: string) => agent.messages.findLast(({ method }) => method === name).params;
  expect(sent('initialize').clientCapabilities.fs).toEqual({ readTextFile: false, writeTextFile: false });
  expect(sent('session/new')).toEqual({ cwd: '/only/there', mcpServers: [] });
  expect(sent('session/load')).toMatchObject({ sessionId: 's', cwd: '/only/there' });
});

test('a header file as Windows saves it is sent, and is in no output, record or recording', async () => {
  const [user, agent] = [machine(), await serve()];
  writeFileSync(join(user.cwd, 'h.txt'), '\ufeff# The box\r\n\r\nAuthorization:  Bearer SECRET:1 \r\nX-Team : a\r\n');
  const flags = [...agent.flags, '--header-file', 'h.txt', '--session', 'api', '--record', 'wire', '--format', 'json'];
  const { status, stdout, stderr, lines } = await user.run(['run', ...flags, '-v', 'Go']);
  expect(status).toBe(0);
  expect(agent.headers).toMatchObject([{ authorization: 'Bearer SECRET:1', 'x-team': 'a' }]);
  expect(lines().at(-1).binding).toMatchObject({ version: 2, location: agent.url, cwd: '/only/there' });
  const listed = await user.run(['sessions', 'list', '--format', 'json']);
  expect(stdout + stderr + listed.stdout + readFileSync(join(user.cwd, 'wire'))).not.toContain('SECRET');
});

test('a recording masks a header or a named variable that the agent quotes', async () => {
  const token = 'SECRET-0123456789';
  const user = machine({ TOKEN: token });
  const { flags } = await serve({ 'session/new': { error: { code: -32603, message: `Bad token ${token}` } } });
  await user.run(['run', ...flags, '--header-file', '-', '--record', 'one', 'Go'], `Authorization: Bearer ${token}`);
  await user.run(['run', ...agentFlags([{ say: `Bad token ${token}` }]), '--env', 'TOKEN', '--record', 'two', 'Go']);
  for (const file of ['one', 'two']) expect(readFileSync(join(user.cwd, file), 'utf8')).toContain('Bad token ***');
});

test('one name is a session of its own on each machine', async () => {
  const [user, one, two] = [machine(), await serve(), await serve()];
  for (const { flags } of [one, two, one]) await user.run(['run', ...flags, '--session', 'api', 'Go']);
  const openings = ({ messages }) => messages.map(({ method }) => method).filter((name) => /new|load/.test(name));
  expect([openings(one), openings(two)]).toEqual([['session/new', 'session/load'], ['session/new']]);
  expect((await user.run(['sessions', 'delete', 'api', '--cwd', '/only/there'])).status).toBe(1);
  expect((await user.run(['sessions', 'delete', 'api', ...one.flags])).status).toBe(0);
  const { stdout } = await user.run(['sessions', 'list']);
  expect(stdout.match(/\/only\/there at \S+/g)).toEqual([`/only/there at ${two.url}`]);
  expect((await user.run(['run', ...two.flags, '--resume', 's', 'Go'])).status).toBe(0);
});

test('a named session at a URL remembers what its agent is like', async () => {
  const [user, agent] = [machine(), await serve()];
  const run = (...flags: string[]) => user.run(['run', ...agent.flags, '-p', 'all', '-s', 'api', ...flags, 'Go']);
  await run('--like', 'cline');
  expect((await run()).stderr).toContain('Resumed the session api');
  expect(await run('--like', 'kimi')).toMatchObject({ status: 2, stderr: expect.stringContaining('that began it') });
});

test('an MCP file for a remote agent takes nothing from this machine', async () => {
  const [user, agent] = [machine({ TOKEN: 'here' }), await serve()];
  const args = ['TOKEN', 'HOME', 'userHome'].map((name) => `\${${name}}`);
  const run = (command: string) =>
    user.run(
      ['run', ...agent.flags, '--mcp-config', '-', 'Go'],
      JSON.stringify({ mcpServers: { s: { command, args } } }),
    );
  expect((await run('/only/there/server')).stderr).toContain('is not named with --env');
  expect(agent.messages[1].params.mcpServers).toMatchObject([{ command: '/only/there/server', args }]);
  expect(await run('sh')).toMatchObject({ status: 2, stderr: expect.stringContaining('absolute path') });
});

test("an approval shows nothing of this machine's file at the same path", async () => {
  const user = machine();
  const path = join(user.cwd, 'a.txt');
  writeFileSync(path, 'local text');
  const toolCall = { toolCallId: 't', kind: 'edit', content: [{ type: 'diff', path, oldText: null, newText: 'new' }] };
  const params = { sessionId: 's', toolCall, options: [{ optionId: 'y', name: 'Yes', kind: 'allow_once' }] };
  const { url } = await serve({}, { jsonrpc: '2.0', id: 'ask', method: 'session/request_permission', params });
  const terminal = user.inTerminal('chat', '--url', url, '--cwd', user.cwd);
  await terminal.after('›', `Go${KEYS.enter}`);
  await terminal.after('Allow this?');
  expect(terminal.text()).toContain("exists on the agent's machine, this replaces it");
  expect(terminal.text()).not.toContain('local text');
});

test('a chat with a remote agent attaches no file of this machine, and has no /diff', async () => {
  const [user, agent] = [machine(), await serve()];
  writeFileSync(join(user.cwd, 'a.txt'), 'local text');
  const terminal = user.inTerminal('chat', '--url', agent.url, '--cwd', user.cwd);
  await terminal.after('›', `Read @a.txt${KEYS.enter}`);
  await terminal.after('Done.', `/diff${KEYS.enter}`);
  await terminal.after('/diff is off.');
  expect(agent.messages.at(-1).params.prompt).toEqual([{ type: 'text', text: 'Read @a.txt' }]);
});

test('the suggested login repeats the place, without a token in the URL', async () => {
  const { url } = await serve({ 'session/new': { error: { code: -32000, message: 'Authentication required' } } });
  const run = async (at: string) => (await machine().run(['run', '--url', at, '--cwd', '/a b', 'Go'])).stderr;
  expect(await run(url)).toContain(`acp-host login --url ${url} --cwd '/a b'\n`);
  expect(await run(`${url}?token=SECRET`)).toContain(`acp-host login --url … --cwd '/a b'\n`);
});

test('doctor reports asking rules that a WebSocket cannot carry', async () => {
  const { flags } = await serve();
  const { status, lines } = await machine().run(['doctor', ...flags, '--like', 'qwen', '--format', 'json']);
  expect(status).toBe(0);
  expect(lines()[0].checks).toContainEqual(expect.objectContaining({ name: 'permissions', status: 'unsupported' }));
});

test('--env adds to a clean environment', async () => {
  const agent = agentFrom(() => ({
    turns: [(turn) => turn.say(`${process.env.A} ${process.env.B} ${process.env.C}`)],
  }));
  const flags = [...agentFlags(agent), '--clean-env', '--env', 'A', '--env', 'B=x=y'];
  expect((await machine({ A: 'a', C: 'c' }).run(['run', ...flags, 'Go'])).stdout).toBe('a x=y undefined\n');
});

const AT_URL = ['--url', 'ws://127.0.0.1:1/acp', '--cwd', '/a'];
test.each([
  [['--ssh', 'box', '--agent', 'codex', '--cwd', 'app'], '', 'needs --cwd'],
  [['--ssh', 'box', '--agent', 'codex', '--cwd', '/a', '--patch', 'p'], '', '--patch works only'],
  [['--agent', 'codex', '--header-file', 'h'], '', 'only with --url'],
  [['--agent', 'codex', '--env', 'sk-SECRET'], '', '--env number 1 names no variable'],
  [[...AT_URL, '--agent', 'codex'], '', '--like NAME'],
  [[...AT_URL, '--header-file', '-'], '\nBearer SECRET', 'line 2 is not'],
  [[...AT_URL, '--header-file', '-'], 'A: SECRET\na: SECRET', 'line 2 repeats'],
])('bad usage is refused before any connection (%#)', async (flags, input, words) => {
  const { status, stderr } = await machine().run(['run', ...flags, 'Go'], input);
  expect([status, stderr]).toEqual([2, expect.stringContaining(words)]);
  expect(stderr).not.toContain('SECRET');
});
