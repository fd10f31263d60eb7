import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs, { readFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { inspectAgent, localTerminals, openSession, signIn } from 'acp-host';
import { createNodeAcpProviderDriver } from 'acp-host/provider/node';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { MarkedProcesses } from '../../src/process/marked-processes.js';
import { processReader, scan } from '../../src/process/scanner.js';
import { connect } from '../session/mcp-client.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { eventually, goneWithinFiveSeconds, living, printedPid, untilGone } from './processes.js';

const agent = { command: process.execPath, args: [join(import.meta.dirname, 'fixtures/background-agent.mjs')] };
const MAIN = join(import.meta.dirname, '../../dist/cli/main.js');
const QUIET = '>/dev/null 2>&1 </dev/null';
const SERVER = `sleep 40 ${QUIET} & echo $!`;
const PRINT_MARKS = 'env | grep ^ACP_HOST_MARK_';
const OUTER_MARK = `ACP_HOST_MARK_${'A'.repeat(32)}`;

async function open(options = {}) {
  const ended = [];
  const onDiagnostic = (seen) => seen.kind === 'ended_by_mark' && ended.push(seen);
  const session = await openSession({ agent, permissions: 'all', onDiagnostic, ...options });
  onTestFinished(() => session.close());
  const run = async (script: string) => (await session.prompt(script).result).text;
  return { session, ended, run, start: async (script = SERVER) => startedHere(await run(script)) };
}

/** The PID of a process that this test started, which is ended with the test if it still runs. */
function startedHere(printed) {
  const pid = Number(printed);
  expect(pid).toBeGreaterThan(1);
  const started = processReader().read(pid)?.started;
  onTestFinished(() => {
    if (started && processReader().read(pid)?.started === started) process.kill(pid, 'SIGKILL');
  });
  return pid;
}

/** A scan may see a server before its shell exits, and then needs no mark. This process has only the marks. */
function startWithMarks(lines: string[]) {
  const env = Object.fromEntries(lines.map((line) => line.split('=')));
  return startedHere(spawn('/bin/sleep', ['40'], { env }).pid);
}

function insideAnotherSession() {
  vi.stubEnv(OUTER_MARK, '1');
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe.runIf(process.platform === 'linux')('a command left in the background', () => {
  test("ends with its session, is reported, and leaves another session's alone", async () => {
    const [first, second] = await Promise.all([open(), open()]);
    const [server, other] = await Promise.all([first.start(), second.start()]);
    const marked = startWithMarks((await first.run(PRINT_MARKS)).split('\n'));
    await first.session.close();
    expect(living(server, marked, other)).toEqual([other]);
    expect(first.ended.filter(({ pid }) => pid !== server)).toEqual([
      { kind: 'ended_by_mark', pid: marked, text: `${marked} /bin/sleep 40` },
    ]);
  });

  test('is killed if it ignores SIGTERM, along with a child that has no mark', async () => {
    const { session, start } = await open();
    const file = join(temporaryFolder(), 'pid');
    const server = await start(`(trap "" TERM; env -i sleep 40 & echo $! >${file}; wait) ${QUIET} & echo $!`);
    await eventually(() => expect(readFileSync(file, 'utf8')).toMatch(/\n/));
    const worker = startedHere(readFileSync(file, 'utf8'));
    await session.close();
    expect(living(server, worker)).toEqual([]);
  });

  test('ends when the agent crashes', async () => {
    const { run, start } = await open();
    const server = await start();
    process.kill(startedHere(await run('echo $PPID')), 'SIGKILL');
    await goneWithinFiveSeconds(server);
  });

  test('ends when the host is killed', async () => {
    const program = `const { openSession } = await import('acp-host');
      const session = await openSession({ agent: ${JSON.stringify(agent)}, permissions: 'all' });
      console.log((await session.prompt(${JSON.stringify(SERVER)}).result).text);`;
    const host = spawn(process.execPath, ['--input-type=module', '-e', program], { cwd: import.meta.dirname });
    onTestFinished(() => void host.kill('SIGKILL'));
    const server = startedHere(await printedPid(host));
    expect(living(server)).toEqual([server]);
    host.kill('SIGKILL');
    await goneWithinFiveSeconds(server);
  });

  test('is ended alone when its group also holds a stranger', async () => {
    const { session, run } = await open();
    const script = `${await run(PRINT_MARKS)} sleep 40 & echo $!; exec sleep 40`;
    const stranger = spawn('/bin/sh', ['-c', script], { detached: true, env: { PATH: process.env.PATH } });
    startedHere(stranger.pid);
    const marked = startedHere(await printedPid(stranger));
    await eventually(() => expect(readFileSync(`/proc/${marked}/cmdline`, 'utf8')).toMatch(/^sleep/));
    await session.close();
    expect(living(marked, stranger.pid)).toEqual([stranger.pid]);
  });

  test("is not a process that only quotes the mark in a variable's value", async () => {
    const { session, run } = await open();
    const stranger = startedHere(spawn('/bin/sleep', ['40'], { env: { NOTE: await run(PRINT_MARKS) } }).pid);
    await session.close();
    expect(living(stranger)).toEqual([stranger]);
  });

  test('is not signalled if its PID went to a stranger after the scan', async () => {
    const child = spawn('/bin/sleep', ['40'], { env: { [OUTER_MARK]: '1' } });
    const info = processReader().read(startedHere(child.pid));
    const marked = new MarkedProcesses({ name: OUTER_MARK, since: info.started });
    await eventually(async () => {
      marked.update(await scan(), new Map());
      expect(marked.pids).toEqual([child.pid]);
    });
    const read = vi.spyOn(processReader(), 'read').mockReturnValue({ ...info, started: 'later' });
    marked.signal('SIGKILL');
    read.mockRestore();
    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([null, 'SIGINT']);
  });

  test("stays with descendants: 'leave'", async () => {
    const { session, start } = await open({ descendants: 'leave' });
    const server = await start();
    await session.close();
    expect(living(server)).toEqual([server]);
  });

  test.for([[[]], [['--leave-running']]])('of acp-host run with the flags %j', async ([flags]) => {
    const args = [MAIN, 'run', '--command', `'${agent.command}' '${agent.args[0]}'`, '-p', 'all', ...flags, SERVER];
    const running = promisify(execFile)(process.execPath, args, { cwd: temporaryFolder() });
    running.child.stdin.end();
    const server = startedHere((await running).stdout);
    expect(living(server)).toHaveLength(flags.length);
  });

  test.for([undefined, true])("of the provider's launcher, with mark: %s", async (mark) => {
    const cwd = temporaryFolder();
    const env = { PATH: process.env.PATH, ON_START: `${SERVER} >pid` };
    const launch = { executable: agent.command, args: agent.args, cwd, env, mark };
    const driver = createNodeAcpProviderDriver({ providerKey: 'acp', launch });
    const instance = await driver.materialize({ providerKey: 'acp', instanceId: 'one', driverConfiguration: {} });
    await instance.dispose();
    expect(living(startedHere(readFileSync(join(cwd, 'pid'), 'utf8')))).toHaveLength(mark ? 0 : 1);
  });

  test.for(['end', 'leave'])("of a delegate follows its parent's descendants: %s", async (descendants) => {
    const [sent, ended] = [[], []];
    function onDiagnostic(seen) {
      if (seen.kind === 'frame' && seen.from === 'client') sent.push(JSON.parse(seen.text));
      if (seen.kind === 'ended_by_mark') ended.push(seen.pid);
    }
    const { session } = await open({ delegates: [{ agent, name: 'helper' }], descendants, onDiagnostic });
    const { call } = await connect(sent);
    const { taskId } = JSON.parse(
      await call('delegate_task', { operationId: 'one', target: 'helper', prompt: `${SERVER}; ${PRINT_MARKS}` }),
    );
    const [pid, ...marks] = JSON.parse(await call('task_status', { taskId, waitMs: 20_000 })).result.text.split('\n');
    const [server, marked] = [startedHere(pid), startWithMarks(marks)];
    await session.close();
    expect(living(server, marked)).toEqual(descendants === 'end' ? [] : [server, marked]);
    expect(ended.filter((pid) => pid !== server)).toEqual(descendants === 'end' ? [marked] : []);
  });

  test('ends with inspectAgent', async () => {
    const cwd = temporaryFolder();
    await inspectAgent({ agent, cwd, env: { ON_START: `${SERVER} >pid` } });
    expect(living(startedHere(readFileSync(join(cwd, 'pid'), 'utf8')))).toEqual([]);
  });

  test('ends with a command of localTerminals, even from a session of its own', async () => {
    const onDiagnostic = vi.fn();
    const command = `setsid -w sh -c '${SERVER}'; ${PRINT_MARKS}; exec sleep 40`;
    const request = { command, args: [], env: {}, workingDirectory: '/', outputByteLimit: 1000 };
    const terminal = await localTerminals({ shell: true, onDiagnostic }).createTerminal(request);
    onTestFinished(() => terminal.release());
    await expect.poll(() => terminal.output().output).toContain('MARK');
    const [pid, ...marks] = terminal.output().output.trim().split('\n');
    const [server, marked] = [startedHere(pid), startWithMarks(marks)];
    await terminal.release();
    await untilGone(server);
    expect(onDiagnostic).toHaveBeenCalledWith(expect.objectContaining({ kind: 'ended_by_mark', pid: marked }));
  });

  test("an unrelated process's environment is read once for all sessions, and never if it is older", async () => {
    const unrelated = () => startedHere(spawn('/bin/sleep', ['40']).pid);
    const older = unrelated();
    await eventually(() => {
      const probe = processReader().read(unrelated());
      expect(probe.started).not.toBe(processReader().read(older).started);
    });
    const sessions = await Promise.all([open(), open(), open()]);
    const newer = unrelated();
    await eventually(() => expect(readFileSync(`/proc/${newer}/environ`)).not.toHaveLength(0));
    const reading = vi.spyOn(fs, 'readFileSync');
    syncBuiltinESMExports();
    onTestFinished(() => {
      reading.mockRestore();
      syncBuiltinESMExports();
    });
    for (const { session } of sessions) await session.close();
    const reads = (pid) => reading.mock.calls.filter(([path]) => path === `/proc/${pid}/environ`).length;
    expect([reads(older), reads(newer)]).toEqual([0, 1]);
  });
});

test("a nested host's agent has the outer mark beside its own, though it gets only the short list", async () => {
  insideAnotherSession();
  const marks = (await (await open()).run(PRINT_MARKS)).split('\n');
  expect(marks).toHaveLength(2);
  expect(marks).toContain(`${OUTER_MARK}=1`);
});

test('a sign-in has no mark, not even an inherited one, and the browser that it starts stays', async () => {
  insideAnotherSession();
  const cwd = temporaryFolder();
  const env = { ...process.env, ON_START: `${PRINT_MARKS} >marks; ${SERVER} >pid` };
  await signIn({ agent, cwd, env, method: { id: 'browser', type: 'agent' } });
  expect(readFileSync(join(cwd, 'marks'), 'utf8')).toBe('');
  expect(living(startedHere(readFileSync(join(cwd, 'pid'), 'utf8')))).toHaveLength(1);
});

test("the provider refuses a mark beside descendants: 'leave', or a sign-in in the browser", () => {
  const launch = { executable: agent.command, cwd: '/', mark: true };
  const creating = (options) => () => createNodeAcpProviderDriver({ providerKey: 'acp', launch, ...options });
  expect(creating({ launch: { ...launch, descendants: 'leave' } })).toThrow(/Choose one/);
  expect(creating({ authentication: { browser: { methodId: 'browser' } } })).toThrow(/would end the browser/);
});

test('descendants is refused for an agent on your own connection', async () => {
  const opening = openSession({ agent: { connect: vi.fn() }, descendants: 'leave' });
  await expect(opening).rejects.toThrow(/descendants cannot apply/);
});
