import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, test, vi } from 'vitest';
import { instanceId, openingInput } from './host.js';
import { INTERNAL, INVALID_PARAMS, later, openPuppet, releaseAfter, slowCallback } from './puppet.js';

const OPERATIONS = ['output', 'wait_for_exit', 'kill', 'release'];

const create = (turn, params = {}) => turn.request('terminal/create', { command: 'make', ...params });
const call = (turn, operation, handle) => turn.request(`terminal/${operation}`, handle);
const openWith = (terminal, limits = {}) => openPuppet({ host: { createTerminal: () => terminal }, limits });

function fakeTerminal({ output = 'Built.', failures = 0 } = {}) {
  const exit = later();
  return {
    output: vi.fn(() => ({ output, truncated: false })),
    waitForExit: vi.fn(() => exit.promise),
    kill: vi.fn(() => exit.resolve({ signal: 'SIGKILL' })),
    release: releaseAfter(failures),
  };
}

test('a terminal is created, read, killed, awaited and released, and then its handle is void', async () => {
  const terminal = fakeTerminal();
  const createTerminal = vi.fn(() => terminal);
  const { turn } = await openPuppet({ host: { createTerminal }, limits: { maxPendingRequests: 1 } });
  const handle = await create(turn, { args: ['a b'], env: [{ name: 'CI', value: '1' }], cwd: '/project/src' });
  const request = { command: 'make', args: ['a b'], env: { CI: '1' }, cwd: '/project/src', outputByteLimit: 65_536 };

  expect(createTerminal.mock.calls).toMatchObject([[{ ...request, instanceId, workingDirectory: '/project' }]]);
  expect(await call(turn, 'output', handle)).toEqual({ output: 'Built.', truncated: false });
  // The wait must not take the only place from the kill that ends it.
  const ending = await Promise.all([call(turn, 'wait_for_exit', handle), call(turn, 'kill', handle)]);
  expect(ending).toEqual([{ signal: 'SIGKILL' }, {}]);
  await call(turn, 'release', handle);
  for (const operation of OPERATIONS) await expect(call(turn, operation, handle)).rejects.toMatchObject(INVALID_PARAMS);
  expect(terminal.release).toHaveBeenCalledOnce();
});

test('without the facility there is no terminal', async () => {
  await expect(create((await openPuppet()).turn)).rejects.toMatchObject({ code: -32601 });
});

test.each([
  ['a missing program', ''],
  ['a whole shell line', ' --all && echo done'],
])('%s gets an error response, takes no place, and the turn goes on', async (_what, rest) => {
  const createTerminal = ({ command, args }) => once(spawn(command, args), 'spawn');
  const { turn, endTurn } = await openPuppet({ host: { createTerminal }, limits: { maxHostTerminals: 1 } });
  const command = fileURLToPath(new URL('missing-program', import.meta.url)) + rest;

  await expect(create(turn, { command })).rejects.toMatchObject({ code: -32002 });
  await expect(create(turn, { command })).rejects.toMatchObject({ code: -32002 });
  expect((await endTurn()).completion.outcome).toBe('completed');
});

test('a relative folder is refused, and an incomplete terminal is given back', async () => {
  const terminal = { ...fakeTerminal(), kill: undefined };
  const { turn } = await openWith(terminal);

  await expect(create(turn, { cwd: 'src' })).rejects.toMatchObject(INVALID_PARAMS);
  await expect(create(turn)).rejects.toMatchObject(INTERNAL);
  expect(terminal.release).toHaveBeenCalledOnce();
});

test('a handle of another session, or an invented one, never reaches the host', async () => {
  const terminal = fakeTerminal();
  const { instance, turn, beginTurn } = await openWith(terminal);
  const handle = await create(turn);
  const other = await beginTurn(await instance.adapter.createSession(openingInput(instance)));

  for (const operation of OPERATIONS) {
    await expect(call(other.turn, operation, handle)).rejects.toMatchObject(INVALID_PARAMS);
    await expect(call(other.turn, operation, { ...handle, sessionId: turn.sessionId })).rejects.toMatchObject(
      INVALID_PARAMS,
    );
    await expect(call(turn, operation, { terminalId: 'invented' })).rejects.toMatchObject(INVALID_PARAMS);
  }
  for (const member of Object.values(terminal)) expect(member).not.toHaveBeenCalled();
});

test('output past its limit loses its start, between characters, and the limit has a ceiling', async () => {
  const createTerminal = vi.fn(() => fakeTerminal({ output: 'a😀b' }));
  const { turn } = await openPuppet({ host: { createTerminal } });

  expect(await call(turn, 'output', await create(turn, { outputByteLimit: 4 }))).toEqual({
    output: 'b',
    truncated: true,
  });
  await create(turn, { outputByteLimit: 2 ** 40 });
  expect(createTerminal.mock.lastCall[0].outputByteLimit).toBe(2 ** 20);
});

test("a tool that names a released terminal still shows the terminal's last output", async () => {
  const { turn, endTurn } = await openWith(fakeTerminal());
  const handle = await create(turn);
  await call(turn, 'release', handle);
  const content = [{ type: 'terminal', ...handle }];
  await turn.update({ sessionUpdate: 'tool_call', toolCallId: 'make', title: 'make', status: 'completed', content });

  expect((await endTurn()).payloads('item.completed')).toMatchObject([
    { details: { content: [{ output: 'Built.' }] } },
  ]);
});

test('a terminal outlives a canceled turn, and ends with the session', async () => {
  const terminal = fakeTerminal();
  const { session, turn, cancelTurn, beginTurn } = await openWith(terminal);
  const handle = await create(turn);
  await cancelTurn();

  expect((await call((await beginTurn()).turn, 'output', handle)).output).toBe('Built.');
  expect(terminal.release).not.toHaveBeenCalled();
  await session.close();
  expect(terminal.release).toHaveBeenCalledOnce();
});

test('when the agent dies, its terminals are released and their waits aborted, with no close', async () => {
  const terminal = { ...fakeTerminal(), waitForExit: slowCallback() };
  const { turn } = await openWith(terminal);
  call(turn, 'wait_for_exit', await create(turn)).catch(() => {});
  const signal = await terminal.waitForExit.called;
  void turn.crash();
  await terminal.release.called;

  expect(signal.aborted).toBe(true);
});

test('a terminal whose release fails keeps its place until a retry works', async () => {
  const { turn } = await openWith(fakeTerminal({ failures: 1 }), { maxHostTerminals: 1 });
  const handle = await create(turn);

  await expect(call(turn, 'release', handle)).rejects.toMatchObject(INTERNAL);
  await expect(create(turn)).rejects.toThrow('Too many terminals');
  await call(turn, 'release', handle);
  expect(await create(turn)).not.toEqual(handle);
});

test('a failed release fails the disposal, and only that terminal is tried again', async () => {
  const [stubborn, willing] = [fakeTerminal({ failures: 1 }), fakeTerminal()];
  const createTerminal = vi.fn().mockReturnValueOnce(stubborn).mockReturnValueOnce(willing);
  const { agent, registry, turn } = await openPuppet({ host: { createTerminal } });
  await Promise.all([create(turn), create(turn)]);

  await expect(registry.dispose()).rejects.toMatchObject({ code: 'instance_cleanup_failed' });
  expect(agent.openConnections).toBe(0);
  await registry.dispose();
  expect([stubborn, willing].map(({ release }) => release.mock.calls.length)).toEqual([2, 1]);
});

test('a terminal that comes too late takes a place and fails the close, until it is released', async () => {
  const [createTerminal, terminal] = [slowCallback(), fakeTerminal()];
  const limits = { hostOperationTimeoutMs: 100, maxHostTerminals: 1 };
  const { session, turn } = await openPuppet({ host: { createTerminal }, limits });

  await expect(create(turn)).rejects.toMatchObject(INTERNAL);
  expect((await createTerminal.called).signal.aborted).toBe(true);
  await expect(create(turn)).rejects.toThrow('Too many terminals');
  await expect(session.close()).rejects.toMatchObject({ code: 'acp_host_operation_timeout' });
  createTerminal.answer(terminal);
  await terminal.release.called;
  await session.close();
  expect(terminal.release).toHaveBeenCalledOnce();
});
