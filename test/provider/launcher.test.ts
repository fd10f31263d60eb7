import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createNodeAcpProviderDriver } from 'acp-host/provider/node';
import { scriptedAgentCommand } from 'acp-host/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { living, untilGone } from '../process/processes';
import { temporaryFolder } from '../testing/temporary-folder';
import { instanceId, openingInput, providerKey, runTurn, startInstance } from './host';
import { useFakeClock } from './wire-agent';

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));
const driverFor = (launch, options = {}) =>
  createNodeAcpProviderDriver({ providerKey, launch: { executable: '/bin/sh', cwd: '/', ...launch }, ...options });
const startFailure = (launch, options?) =>
  driverFor(launch, options)
    .materialize({ providerKey, instanceId, driverConfiguration: {} })
    .then(expect.unreachable, (error) => error);

function firstStderr() {
  let onDiagnostic: (diagnostic) => void;
  const stderr = new Promise<string>((resolve) => {
    onDiagnostic = ({ kind, text }) => kind === 'stderr' && resolve(text);
  });
  return { stderr, onDiagnostic };
}

test('the agent gets literal arguments, its folder, and only the given environment', async () => {
  const cwd = temporaryFolder();
  const report = 'console.error(JSON.stringify([process.argv[1], process.cwd(), Object.keys(process.env)]))';
  const launch = { executable: process.execPath, args: ['-e', report, '$HOME; *'], cwd, env: { ONLY: '1' } };
  const [argument, folder, names] = JSON.parse((await startFailure(launch)).stderr);
  // macOS adds a variable of its own to every process.
  expect([argument, folder, names.filter((name) => !name.startsWith('__CF'))]).toEqual(['$HOME; *', cwd, ['ONLY']]);
});

test('what the agent writes to stderr as it shuts down still reaches onDiagnostic', async () => {
  const source = `process.on('SIGTERM', () => {});
    process.stdin.on('end', () => console.error('Goodbye')).on('data', (line) =>
      console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, result: { protocolVersion: 1 } })));`;
  let stderr = '';
  const onDiagnostic = ({ kind, text }) => {
    if (kind === 'stderr') stderr += text;
  };
  const driver = driverFor({ executable: process.execPath, args: ['-e', source] }, { onDiagnostic });
  await (await driver.materialize({ providerKey, instanceId, driverConfiguration: {} })).dispose();
  expect(stderr).toBe('Goodbye\n');
});

describe('a start that fails', () => {
  test.each([
    ['acp_provider_executable_not_found', 'Install the agent', (folder) => ({ executable: join(folder, 'none') })],
    ['acp_provider_launch_failed', 'not an executable', (folder) => ({ executable: join(folder, 'text') })],
    ['acp_provider_launch_failed', 'interpreter', (folder) => ({ executable: join(folder, 'script') })],
    ['acp_provider_launch_failed', 'its folder', (folder) => ({ cwd: join(folder, 'none') })],
    ['acp_provider_launch_failed', 'a file where a folder', (folder) => ({ cwd: join(folder, 'text') })],
  ])('is %s, and says "%s"', async (code, words, launchIn) => {
    const folder = temporaryFolder();
    writeFileSync(join(folder, 'text'), '');
    writeFileSync(join(folder, 'script'), `#!${folder}/none\n`, { mode: 0o755 });
    useFakeClock();
    expect(await startFailure(launchIn(folder))).toMatchObject({ code, message: expect.stringContaining(words) });
    expect(vi.getTimerCount()).toBe(0);
  });

  test('by an exit has the status, and the reason where a log will not copy it', async () => {
    const error = await startFailure({ args: ['-c', 'echo "Bad key hunter2" >&2; exit 1'] });
    expect(error).toMatchObject({
      code: 'acp_provider_peer_closed',
      message: 'The agent "/bin/sh" exited with code 1.',
      exitStatus: { exitCode: 1 },
    });
    expect(error.stderr).toBe('Bad key hunter2\n');
    expect(JSON.stringify(error)).not.toContain('hunter2');
  });

  test('by silence names the command and shows stderr at the deadline, and the process is gone', async () => {
    const { stderr, onDiagnostic } = firstStderr();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true });
    onTestFinished(() => void vi.useRealTimers());
    const failure = startFailure({ args: ['-c', 'echo $$ >&2; exec /bin/sleep 40'] }, { onDiagnostic });
    const pid = Number(await stderr);
    vi.advanceTimersByTime(30_000);
    const error = await failure;
    expect(error.code).toBe('acp_provider_initialization_timeout');
    expect(error.message).toContain('"/bin/sh" did not answer');
    expect([error.stderr, living(pid)]).toEqual([`${pid}\n`, []]);
  });

  test('on Windows spawns nothing', async () => {
    const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('win32');
    const error = await startFailure({ executable: '/none' }).finally(() => platform.mockRestore());
    expect(error.code).toBe('acp_provider_process_platform_unsupported');
  });

  test.each([{ executable: 'sh' }, { cwd: '.' }, { args: ['a\0'] }, { env: { 'A=B': '' } }, { shell: true }])(
    'by the launch %j is a TypeError at once',
    (launch) => {
      expect(() => driverFor(launch)).toThrow(expect.objectContaining({ name: 'TypeError', code: 'invalid_options' }));
    },
  );
});

describe('a running agent', () => {
  async function openBehind(wrapper, script, options = {}) {
    const { command, args } = scriptedAgentCommand(script);
    const { stderr, onDiagnostic } = firstStderr();
    const driver = driverFor({ args: ['-c', wrapper, command, ...args] }, { onDiagnostic, ...options });
    const { instance } = await startInstance(driver);
    const session = await instance.adapter.createSession(openingInput(instance));
    return { session, pids: (await stderr).trim().split(' ').map(Number) };
  }
  const DIRECTLY = 'echo $$ >&2; exec "$0" "$@"';

  test('that crashes in mid-turn delivers its output, then its exit status', async () => {
    const { session } = await openBehind(DIRECTLY, [{ say: 'Half' }, { crash: { exitCode: 3, stderr: 'No memory' } }]);
    const { text, error } = await runTurn(session);
    expect(error).toMatchObject({ outcome: 'unknown', code: 'acp_provider_peer_closed', exitStatus: { exitCode: 3 } });
    expect([text, error.stderr]).toEqual(['Half', expect.stringContaining('No memory')]);
  });

  test('that ignores a cancel is ended without waiting for a close', async () => {
    const { session, pids } = await openBehind(DIRECTLY, [{ hang: 'forever' }], {
      limits: { cancellationTimeoutMs: 10 },
    });
    const controller = new AbortController();
    const { error } = await runTurn(session, () => controller.abort(), { signal: controller.signal });
    expect(error.code).toBe('acp_cancel_uncertain');
    await untilGone(...pids);
  });

  test('behind a wrapper that outlasts the end of stdin is gone after close, wrapper and all', async () => {
    const { session, pids } = await openBehind('/bin/sleep 40 & echo $$ $! >&2; "$0" "$@"; wait', []);
    expect(living(...pids)).toHaveLength(2);
    await session.close();
    expect(living(...pids)).toEqual([]);
  });

  test.each(['SIGTERM', 'SIGKILL'])('is gone after its host gets %s in mid-turn', async (signal) => {
    const args = [pathOf('fixtures/host-in-turn.mjs'), process.execPath, pathOf('../faults/killable-agent.mjs')];
    const host = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    onTestFinished(() => void host.kill('SIGKILL'));
    const pids = JSON.parse((await once(host.stdout, 'data'))[0]);
    expect(living(...pids)).toHaveLength(2);
    host.kill(signal);
    await untilGone(...pids);
  });
});
