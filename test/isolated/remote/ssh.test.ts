import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { defineTool, openSession, overSsh } from 'acp-host';
import { defineAgent } from 'acp-host/agents';
import { scriptedAgentCommand } from 'acp-host/testing';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { agentFrom } from '../../session/helpers.js';
import { startSshd } from './sshd.js';

let box: Awaited<ReturnType<typeof startSshd>>;
beforeAll(async () => {
  box = await startSshd();
  vi.stubEnv('PATH', box.path);
});
afterAll(async () => {
  vi.unstubAllEnvs();
  await box.stop();
});

async function open(agent: object, options: object = {}) {
  const session = await openSession({ agent, cwd: box.hidden, via: overSsh('box'), permissions: 'all', ...options });
  onTestFinished(() => session.close());
  return session;
}

/** Runs each prompt as a shell command, and says what it printed. It ignores the end of its input, and SIGTERM. */
const shellAgent = (isStubborn = false) =>
  agentFrom(async (isStubborn) => {
    const { execSync } = process.getBuiltinModule('node:child_process');
    if (isStubborn) process.on('SIGTERM', () => {});
    if (isStubborn) process.exit = () => void setInterval(() => {}, 1000);
    const play = async (turn) => {
      await turn.say(JSON.stringify([execSync(turn.text, { encoding: 'utf8' }), process.argv.slice(2), process.env]));
      if (turn.text.endsWith('# hang')) await turn.hang('forever');
    };
    return { initialize: { agentCapabilities: { loadSession: true } }, turns: [play] };
  }, isStubborn);

const DAEMONS = 'setsid sleep 701 >/dev/null 2>&1 & env -i sleep 702 >/dev/null 2>&1 &';
const DEAF_DAEMON = `env -i sh -c "trap '' TERM; exec sleep 703" >/dev/null 2>&1 &`;

test('folders, arguments, variables and files arrive as they are, and no value is on a command line', async () => {
  const odd = `it's "$(touch injected)" \`id\`; \\ ! \n*\té`;
  const cwd = `${box.hidden}/${odd}`;
  box.run('IFS= read -r -d "" name; mkdir "$name"', `${cwd}\0`);
  vi.stubEnv('LC_HOST_ONLY', 'host');
  vi.stubEnv('OPENAI_API_KEY', 'host');
  const { command, args } = shellAgent();
  const env = ({ writeFile }) => ({ RULES: writeFile('rules.txt', odd) });
  const agent = { name: 'odd', command, args: [...args, odd, '', '-x'], asking: { kind: 'asks', env } };
  const session = await open(agent, { cwd, env: { TOKEN: `secret ${odd}` }, permissions: 'deny' });

  const [output, argv, variables] = JSON.parse(
    (await session.prompt('pwd; cat "$RULES"; stat -c %a "$RULES"').result).text,
  );
  expect([output, argv, variables.TOKEN]).toEqual([`${cwd}\n${odd}600\n`, [odd, '', '-x'], `secret ${odd}`]);
  expect(Object.keys(variables).filter((name) => /HOST_ONLY|OPENAI|SSH_AUTH_SOCK/.test(name))).toEqual([]);
  expect(box.processes().join()).not.toContain('secret');
  expect([existsSync(cwd), box.run(`find ${box.hidden} -name injected`)]).toEqual([false, '']);
  await session.close();
  expect(existsSync(variables.RULES)).toBe(false);
});

test('host tools are reached through a forwarded port, by two sessions at once', async () => {
  const script = {
    initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
    turns: [[{ mcp: { name: 'ping' } }]],
  };
  const calls = [];
  const withTool = (name: string, via = overSsh('box')) =>
    open(scriptedAgentCommand(script), {
      via,
      tools: { ping: defineTool({ description: 'Pings.', run: () => calls.push(name) }) },
    });
  for (const session of await Promise.all([withTool('one'), withTool('two')])) await session.prompt('Go').result;
  expect(calls).toEqual(['one', 'two']);
  await expect(withTool('three', overSsh('no-ports'))).rejects.toMatchObject({
    code: 'remote_access_refused',
    message: expect.stringContaining('AllowTcpForwarding'),
  });
});

test('a conversation is resumed only where it lives', async () => {
  const agent = shellAgent();
  const { binding } = await open(agent);
  expect(binding).toMatchObject({ version: 2, location: 'ssh://box', cwd: box.hidden });
  expect((await open(agent, { resume: binding, cwd: undefined })).binding).toEqual(binding);
  for (const via of [undefined, overSsh('no-ports')])
    await expect(open(agent, { resume: binding, via })).rejects.toMatchObject({ code: 'resume_mismatch' });
});

test('closing ends a stubborn agent and its daemons before it returns', async () => {
  const session = await open(shellAgent(true));
  await session.prompt(DAEMONS).result;
  expect(box.processes()).toEqual(expect.arrayContaining(['sleep 701', 'sleep 702']));
  await session.close();
  expect(box.processes()).toEqual([]);
});

test('closing ends a command that has no mark and ignores SIGTERM', async () => {
  const session = await open(shellAgent());
  expect((await session.prompt(DEAF_DAEMON).result).warnings).toEqual([]);
  await expect.poll(box.processes).toContain('sleep 703');
  await session.close();
  expect(box.processes()).toEqual([]);
});

async function useOtherBox(options: object) {
  const other = await startSshd(options);
  vi.stubEnv('PATH', other.path);
  onTestFinished(async () => {
    vi.stubEnv('PATH', box.path);
    await other.stop();
  });
  return other;
}

test.each(['fish', 'tcsh'])(
  '%s may be the login shell, and print a greeting with no line break',
  async (loginShell) => {
    const other = await useOtherBox({ loginShell });
    const ODD = `a'b"!c\n\\$d`;
    const session = await open(shellAgent(), { cwd: other.hidden, env: { ODD } });
    expect(JSON.parse((await session.prompt(DAEMONS).result).text)[2]).toMatchObject({ ODD });
    await session.close();
    expect(other.processes().filter((line) => /sleep|node/.test(line))).toEqual([]);
  },
);

test.each(['SessionType none', 'StdinNull yes', 'ForkAfterAuthentication yes', 'LocalCommand printf noise; cat'])(
  "the user's %s does not get in the way",
  async (setting) => {
    const other = await useOtherBox({ settings: [setting, 'PermitLocalCommand yes'] });
    const session = await open(shellAgent(), { cwd: other.hidden });
    expect(JSON.parse((await session.prompt('echo here').result).text)[0]).toBe('here\n');
  },
);

test("the user's SendEnv sends nothing", async () => {
  const other = await useOtherBox({ settings: ['SendEnv DUMMY_* TOKE?'] });
  for (const name of ['DUMMY_KEY', 'TOKEN']) vi.stubEnv(name, 'dummy secret');
  const session = await open(shellAgent(), { cwd: other.hidden });
  expect((await session.prompt('true').result).text).not.toContain('dummy secret');
});

test("the user's RemoteForward is not opened along with the port for tools", async () => {
  const socket = `${box.hidden}/forwarded`;
  const other = await useOtherBox({ settings: [`RemoteForward ${socket} ${box.hidden}/nothing`] });
  const script = {
    initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
    turns: [[{ mcp: { name: 'ping' } }]],
  };
  const run = vi.fn(() => 'pong');
  const tools = { ping: defineTool({ description: 'Pings.', run }) };
  await (await open(scriptedAgentCommand(script), { cwd: other.hidden, tools })).prompt('Go').result;
  expect([run.mock.calls.length, existsSync(socket)]).toEqual([1, false]);
});

test("the user's running master is not used, since it would not notice a frozen link", async () => {
  const other = await useOtherBox({ settings: ['ControlMaster auto', `ControlPath ${box.hidden}/master`] });
  execFileSync('ssh', ['-fN', 'box'], { stdio: 'ignore' });
  onTestFinished(() => void execFileSync('ssh', ['-O', 'exit', 'box'], { stdio: 'ignore' }));
  const session = await open(shellAgent(), { cwd: other.hidden });
  const [ours] = JSON.parse((await session.prompt('echo $SSH_CONNECTION').result).text);
  expect(ours).not.toBe(other.run('echo $SSH_CONNECTION'));
});

test('where sh is bash, an agent that a signal ends leaves nothing', async () => {
  const other = await useOtherBox({ sh: '/bin/bash' });
  const session = await open(shellAgent(), { cwd: other.hidden });
  const error = await session.prompt(`${DAEMONS} ${DEAF_DAEMON} kill -s KILL $PPID`).result.catch((error) => error);
  expect(error.message).toContain('exited with code 137');
  expect(other.processes()).toEqual([]);
});

test('a connection that is cut in mid-turn is an unknown outcome, and leaves nothing there', async () => {
  const said = [];
  const session = await open(shellAgent(true), {
    onDiagnostic: ({ kind, text }) => kind === 'remote_cleanup' && said.push(text),
  });
  session.subscribe(({ type }) => type === 'content.delta' && box.killClient());
  await expect(session.prompt(`${DAEMONS} # hang`).result).rejects.toMatchObject({
    outcome: 'unknown',
    message: expect.stringMatching(/connection to "box" was lost.*cannot be confirmed/),
  });
  await session.close();
  expect(said).toHaveLength(1);
  await expect.poll(box.processes).toEqual([]);
});

test("an agent's own exit is reported as that", async () => {
  const session = await open(scriptedAgentCommand([{ crash: { exitCode: 7 } }]));
  await expect(session.prompt('Go').result).rejects.toThrow('on "box" exited with code 7');
});

test.each([
  [{ via: overSsh('locked') }, 'remote_access_refused', 'refused your SSH key'],
  [{ via: overSsh('stranger') }, 'remote_unverified', 'is not known'],
  [{ via: overSsh('ssh://box:1') }, 'remote_unreachable', 'Connection refused'],
  [{ cwd: '/no/such/folder' }, 'folder_not_found', 'on "box"'],
  [{ agent: { command: 'no-such-agent' } }, 'agent_not_found', 'on "box"'],
])('a failure to start gives one clear error (%#)', async (options, code, words) => {
  await expect(open(scriptedAgentCommand([]), options)).rejects.toMatchObject({
    code,
    message: expect.stringContaining(words),
  });
});

test("asking rules remove a variable that the other machine's own environment has", async () => {
  const asking = { kind: 'asks', env: () => ({ SSH_CONNECTION: undefined }) } as const;
  const like = defineAgent({ name: 'mine', command: 'mine', asking });
  const session = await open({ ...shellAgent(), like }, { permissions: 'deny' });
  const [, , env] = JSON.parse((await session.prompt('true').result).text);

  expect(env).toHaveProperty('SSH_CLIENT');
  expect(env).not.toHaveProperty('SSH_CONNECTION');
});

test('exec runs on the other machine', async () => {
  const session = await open(shellAgent(), { env: { OWN: 'own' } });
  expect(await session.exec('pwd; echo $OWN >&2; exit 3')).toMatchObject({
    exitCode: 3,
    output: `${box.hidden}\nown\n`,
  });
});
