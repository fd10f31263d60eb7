import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { checkSandbox } from 'acp-host';
import { parseAgentInstanceId, parseAgentProviderKey } from 'acp-host/protocol';
import { createNodeAcpProviderDriver } from 'acp-host/provider/node';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { goneWithinFiveSeconds, liveProcesses } from '../../process/processes.js';
import { writeFiles } from '../../session/helpers.js';
import { CURL, codes, createLab, serve } from './lab.js';

afterEach(() => void vi.unstubAllEnvs());

/** A daemon that no scan and no mark could find. Its command line tells it from those of other tests. */
function hiddenDaemon() {
  const command = `sleep 40.${Math.floor(Math.random() * 1e9)}`;
  const pids = () =>
    liveProcesses()
      .filter((process) => process.command === command)
      .map(({ pid }) => pid);
  return { script: `env -i setsid -f ${command} >/dev/null 2>&1; sleep 0.2`, pids };
}

describe('processes', () => {
  test('a daemon ends on close, and the agent has time to act on SIGTERM', async () => {
    const lab = createLab();
    const daemon = hiddenDaemon();
    const { run, session } = await lab.open({ env: { ON_SIGTERM_WRITE: 'goodbye' } });
    await run(daemon.script);
    expect(daemon.pids()).toHaveLength(1);
    await session.close();
    await expect.poll(daemon.pids, { timeout: 5000 }).toEqual([]);
    expect(existsSync(join(lab.cwd, 'goodbye'))).toBe(true);
  });

  test('a daemon and the sandbox’s folder go when the host is killed', async () => {
    const { agent, cwd, env, outside } = createLab();
    const daemon = hiddenDaemon();
    const source = `const { openSession } = await import('acp-host');
      const session = await openSession(${JSON.stringify({ agent, cwd, permissions: 'all', sandbox: true })});
      console.log((await session.prompt(${JSON.stringify(daemon.script)}).result).outcome);`;
    const host = spawn(process.execPath, ['--input-type=module', '-e', source], {
      env: { ...env, TMPDIR: outside },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    onTestFinished(() => void host.kill('SIGKILL'));
    expect(String(await once(host.stdout, 'data'))).toBe('completed\n');
    const pids = daemon.pids();
    expect([pids.length, readdirSync(outside).length]).toEqual([1, 1]);
    host.kill('SIGKILL');
    await goneWithinFiveSeconds(...pids);
    await expect.poll(() => readdirSync(outside)).toEqual([]);
  });

  test('a crash is told as the agent’s own, with its signal', async () => {
    const { session } = await createLab().open();
    const error = await session.prompt('kill -SEGV $PPID').result.catch((thrown) => thrown);
    expect(error.cause.exitStatus).toEqual({ signal: 'SIGSEGV' });
    expect(error.message).toContain(process.execPath);
    expect(error.message).not.toMatch(/bwrap|bubblewrap/);
  });

  test('100 openings leave no descriptor, socket or folder, even with a long TMPDIR', {
    timeout: 180_000,
  }, async () => {
    const lab = createLab();
    const temporary = join(lab.outside, 'x'.repeat(120));
    mkdirSync(temporary);
    vi.stubEnv('TMPDIR', temporary);
    const { port } = await serve({ host: '127.0.0.2' });
    // A shell starts many times faster than Node.
    const reply = (id, result) =>
      `read line; echo '${JSON.stringify({ jsonrpc: '2.0', id, result })}' | sed "s/\\"ID\\"/$(echo "$line" | grep -o '"id":[0-9]*' | cut -d: -f2)/"`;
    const script = [
      `${CURL} http://allowed.test:${port} >&2`,
      reply('ID', { protocolVersion: 1 }),
      reply('ID', { sessionId: 'one' }),
      'cat >/dev/null',
    ].join('\n');
    const options = {
      agent: { command: '/bin/sh', args: ['-c', script] },
      sandbox: { hosts: ['allowed.test', '127.0.0.2'] },
    };
    const openAndClose = async () => (await lab.open(options)).session.close();
    const descriptors = () => readdirSync('/proc/self/fd').length;
    await openAndClose();
    const before = descriptors();
    for (let round = 0; round < 25; round++) await Promise.all(Array.from({ length: 4 }, openAndClose));
    await expect.poll(descriptors).toBeLessThanOrEqual(before);
    expect(readdirSync(temporary)).toEqual([]);
    expect(readdirSync(join(lab.home, '.local/state/acp-host/sandboxes'))).toHaveLength(1);
  });
});

describe('policies', () => {
  const asking = { kind: 'never', reason: 'It never asks.' };

  test('a preset accepts an agent that never asks, with a warning, and a function does not', async () => {
    const lab = createLab({ asking });
    const touched = await (await lab.open({ permissions: 'deny' })).run('touch x');
    expect([touched.status, codes(touched)]).toEqual([1, ['commands_run_unasked']]);
    await expect(lab.open({ permissions: () => 'allow' })).rejects.toMatchObject({ code: 'agent_cannot_ask' });
    await expect(lab.open({ permissions: 'deny', sandbox: false })).rejects.toThrow(/in the sandbox/);
  });

  test.for([
    [{}, 'free'],
    [{ config: { mode: 'plan' } }, 'plan'],
    [{ permissions: 'edits' }, 'reviewed'],
    [{ sandbox: false }, 'reviewed'],
  ])('with %j the agent is in mode %s', async ([options, mode]) => {
    const { session } = await createLab({ sandbox: { unreviewed: { mode: 'free' } } }).open(options);
    expect(await session.listSettings()).toMatchObject([{ name: 'mode', value: mode }]);
  });
});

describe('an opening that fails', () => {
  function writeProgram(folder, name, script) {
    chmodSync(join(writeFiles(folder, { [name]: script }), name), 0o755);
    return join(folder, name);
  }

  test('without bubblewrap says what to install, and starts nothing', async () => {
    const lab = createLab();
    vi.stubEnv('PATH', lab.outside);
    const agent = { command: '/bin/sh', args: ['-c', 'touch started'] };
    const unavailable = { code: 'sandbox_unavailable', message: expect.stringContaining('apt install bubblewrap') };
    await expect(lab.open({ agent })).rejects.toMatchObject(unavailable);
    await expect(checkSandbox()).rejects.toMatchObject(unavailable);
    expect(existsSync(join(lab.cwd, 'started'))).toBe(false);
  });

  test('without user namespaces names the AppArmor rule', async () => {
    const lab = createLab();
    writeProgram(lab.outside, 'bwrap', '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1');
    vi.stubEnv('PATH', lab.outside);
    await expect(lab.open()).rejects.toMatchObject({
      code: 'sandbox_unavailable',
      message: expect.stringMatching(/uid map.*AppArmor/),
    });
  });

  test('never runs a bwrap from the workspace', async () => {
    const lab = createLab();
    writeProgram(join(lab.cwd, 'node_modules/.bin'), 'bwrap', `#!/bin/sh\ntouch ${lab.outside}/escaped`);
    vi.stubEnv('PATH', `${lab.cwd}/node_modules/.bin:${process.env.PATH}`);
    expect(await (await lab.open()).output('cat a.txt')).toBe('a');
    expect(readdirSync(lab.outside)).toEqual([]);
  });

  test('names the agent whose interpreter is missing, and leaves nothing', async () => {
    const lab = createLab();
    vi.stubEnv('TMPDIR', lab.outside);
    const command = writeProgram(lab.root, 'agent', '#!/no/such/interpreter');
    await expect(lab.open({ agent: { command } })).rejects.toThrow(
      /agent" could not be started: it, or its interpreter/,
    );
    expect(readdirSync(lab.outside)).toEqual([]);
  });

  test.for([
    [{ descendants: 'leave' }, /cannot leave any running/],
    [{ sandbox: { hosts: ['https://example.test/'] } }, /is not a host/],
    [{ sandbox: { host: [] } }, /host/],
  ])('with %j says why', async ([options, message]) => {
    await expect(createLab().open(options)).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringMatching(message),
    });
  });
});

test('the Node driver takes launch.sandbox, checks it after a turn, and refuses a session outside it', async () => {
  const { agent, cwd, outside, home } = createLab();
  const providerKey = parseAgentProviderKey('shell');
  const launch = { executable: agent.command, args: agent.args, cwd, env: { HOME: home }, sandbox: true };
  const instance = await createNodeAcpProviderDriver({ providerKey, launch }).materialize({
    providerKey,
    instanceId: parseAgentInstanceId('one'),
    driverConfiguration: {},
  });
  onTestFinished(() => instance.dispose());
  const open = (sessionId, workingDirectory) =>
    instance.adapter.createSession({
      sessionId,
      workingDirectory,
      configuration: { kind: 'managed', revision: 'r' },
      onBindingCreated() {},
    });
  await expect(open('outside', outside)).rejects.toMatchObject({ code: 'sandbox_path_refused' });

  const session = await open('inside', cwd);
  const { outputs } = session.startTurn({
    turnId: 't',
    interactionMode: 'default',
    parts: [{ type: 'text', text: 'cat a.txt ~/.ssh/key; mkdir -p new/.vscode' }],
  });
  const events = [];
  for await (const { event } of outputs) events.push(event);
  expect(events.map(({ payload }) => payload.delta ?? '').join('')).toMatch(/"acat: .*No such file/);
  expect(events.slice(-2)).toMatchObject([
    { type: 'runtime.warning', payload: { code: 'sandbox_settings_planted' } },
    { type: 'turn.completed' },
  ]);
});
