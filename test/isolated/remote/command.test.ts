import { existsSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentFlags, KEYS, machine } from '../../cli/command.js';
import { openEditor } from '../../server/editor.js';
import { agentFrom, writeFiles } from '../../session/helpers.js';
import { startSshd } from './sshd.js';

let box: Awaited<ReturnType<typeof startSshd>>;
beforeAll(async () => {
  box = await startSshd();
});
afterAll(() => box.stop());

const onBox = (script: object) => [...agentFlags(script), '--ssh', 'box', '--cwd', box.hidden];

test('run takes only the named variables along, and goes on with a named session', async () => {
  const agent = agentFrom(() => ({
    initialize: { agentCapabilities: { loadSession: true } },
    turns: [(turn) => turn.say([process.env.A, process.env.B, process.env.OPENAI_API_KEY, process.cwd()].join())],
  }));
  const user = machine({ PATH: box.path, A: 'a', OPENAI_API_KEY: 'here' });
  const flags = [...onBox(agent), '--env', 'A', '--env', 'B=b', '--session', 'api', '--format', 'json'];
  const run = async () => (await user.run(['run', ...flags, 'Go'])).lines().at(-1);
  const first = await run();
  expect(first).toMatchObject({ text: `a,b,,${box.hidden}`, binding: { version: 2, location: 'ssh://box' } });
  expect(await run()).toMatchObject({ exitCode: 0, binding: first.binding });
});

test('serve runs the agent there, and a lost connection is an unknown outcome', async () => {
  const agent = agentFrom(() => ({
    turns: [async (turn) => turn.say(process.cwd()).then(() => turn.ask({ title: 'Run', kind: 'execute' }))],
  }));
  const handlers = { 'session/request_permission': () => new Promise(() => box.killClient()) };
  const { session } = await openEditor(onBox(agent), { user: machine({ PATH: box.path }), handlers });
  await expect(session.prompt('Go')).rejects.toMatchObject({ data: { outcome: 'unknown' } });
  expect(session.text()).toContain(box.hidden);
  await expect.poll(box.processes).toEqual([]);
});

test("an agent's `like` in the user's file holds there too", async () => {
  const user = machine({ PATH: box.path });
  writeFiles(user.home, { '.config/acp-host/config.json': '{ "agents": { "codex": { "like": "cline" } } }' });
  const { stderr } = await user.run(['run', '-a', 'codex', '--ssh', 'box', '--cwd', box.hidden, 'Go']);
  expect(stderr).toContain('codex is a known agent');
});

test('doctor --live proves a tool through the forwarded port', async () => {
  const script = {
    initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
    turns: [[{ say: 'OK' }], [{ mcp: { name: 'acp_host_ping' } }, { say: 'OK' }], [{ say: '1' }]],
  };
  const { lines } = await machine({ PATH: box.path }).run(['doctor', ...onBox(script), '--live', '--format', 'json']);
  expect(lines()[0].checks).toContainEqual({ name: 'mcp-called', status: 'ok', detail: 'it called the tool' });
});

/** Its terminal method stores what is typed, with what it knows of its surroundings. */
const loginAgent = () =>
  agentFrom(async () => {
    if (!process.argv.includes('--sign-in'))
      return { initialize: { authMethods: [{ id: 'tty', name: 'Here', type: 'terminal', args: ['--sign-in'] }] } };
    const lines = process.getBuiltinModule('node:readline/promises').createInterface(process.stdin, process.stdout);
    const token = await lines.question('Token? ');
    process.getBuiltinModule('node:fs').writeFileSync('token', [token, process.stdin.isTTY, process.env.A].join());
    process.exit(token === 'wrong' ? 1 : 0);
  });

test.each([
  ['right', 0],
  ['wrong', 1],
])('login gives a terminal method a terminal on the other machine (%s)', async (token, status) => {
  const user = machine({ PATH: box.path, A: 'secret' });
  const terminal = user.inTerminal('login', ...onBox(loginAgent()), '--env', 'A', '--method', 'tty');
  await terminal.after('Token?');
  expect(box.run('ps -e -o args=')).not.toContain('secret');
  terminal.press(token + KEYS.enter);
  expect(await terminal.status).toBe(status);
  expect(box.run(`cat ${box.hidden}/token`)).toBe(`${token},true,secret`);
  expect(existsSync(`${box.hidden}/token`)).toBe(false);
  await expect.poll(box.processes).toEqual([]);
});

test('a delegate runs on the other machine too, with the named variables', async () => {
  const child = agentFrom(() => ({
    turns: [() => process.getBuiltinModule('node:fs').writeFileSync('seen', process.env.A)],
  }));
  const task = { operationId: 'one', target: 'pi', prompt: 'Go' };
  const parent = agentFrom(
    (task) => ({
      initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
      turns: [[{ mcp: { name: 'delegate_task', input: task } }, { hang: 'until-cancel' }]],
    }),
    task,
  );
  box.run(`cd ${box.hidden} && cat >pi-acp && chmod +x pi-acp`, `#!/bin/sh\nexec ${agentFlags(child)[1]}\n`);
  const flags = ['--delegate', 'pi', '-p', 'all', '--env', 'A=a', '--env', `PATH=${box.hidden}:/usr/bin:/bin`];
  const { child: host, ended } = machine({ PATH: box.path }).start('run', ...onBox(parent), ...flags, 'Go');
  await expect.poll(() => box.run(`cat ${box.hidden}/seen 2>&1 || true`)).toBe('a');
  host.kill('SIGINT');
  expect([(await ended).status, box.processes()]).toEqual([130, []]);
});
