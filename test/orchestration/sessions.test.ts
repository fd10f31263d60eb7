import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSession } from 'acp-host';
import { createDelegationCoordinator, createSessionExecutor } from 'acp-host/orchestration';
import { scriptedAgent } from 'acp-host/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { projectFrom, REPOSITORY } from '../workspace/isolated-session.js';
import { approve, obedient, toolsOf, withCode } from './delegation.js';

async function startQueue(options, executorOptions = {}, more = {}) {
  const errors = [];
  const open = ({ resume, signal }) => openSession({ ...options, resume, signal });
  const queue = await createDelegationCoordinator({
    targets: [{ id: 'a' }],
    executor: createSessionExecutor({ open, ...executorOptions }),
    onError: (error) => errors.push(error),
    ...more,
  });
  onTestFinished(() => queue.dispose());
  const team = queue.bindParent({ parentId: 'team' });
  const start = (prompt, input = {}) => team.delegate({ target: 'a', prompt, ...input }).taskId;
  return {
    team,
    errors,
    start,
    run: (prompt, input = {}) => team.wait(start(prompt, input)),
    followUp: ({ taskId }, prompt) => team.wait(team.send({ taskId, prompt }).taskId),
  };
}

function inProcess(turn = obedient) {
  const initialize = { agentCapabilities: { sessionCapabilities: { resume: {} } } };
  const agent = scriptedAgent({ initialize, turns: [turn] });
  const count = (method) => agent.received.filter((message) => message.method === method).length;
  return { options: { agent: { connect: agent.createConnection }, cwd: temporaryFolder() }, count };
}

describe('a task in a private copy', () => {
  test('has its verified patch and its times, goes on in its copy, and can be applied at once', async () => {
    const { cwd, options, list } = projectFrom(REPOSITORY);
    const { run, followUp, team } = await startQueue(options, { promptOptions: { verify: 'cat b.txt' } });

    const task = await run('echo two > b.txt');
    expect(task.result).toMatchObject({
      outcome: 'completed',
      changes: [{ path: 'b.txt', changeKind: 'created' }],
      patch: expect.stringContaining('+two'),
      verification: { exitCode: 0, output: 'two\n', attempts: 1 },
      workspaceId: task.workspaceId,
    });
    const times = [task.createdAt, task.startedAt, task.endedAt].map(Date.parse);
    expect(times[0] <= times[1] && times[1] <= times[2]).toBe(true);
    expect((await toolsOf(team.createHostBinding())('task_status', { taskId: task.taskId })).result).toEqual({
      outcome: 'completed',
      text: 'Done',
      truncated: false,
      reason: 'end_turn',
    });

    expect((await followUp(task, 'cp b.txt c.txt')).result.changes).toMatchObject([{ path: 'c.txt' }]);
    const [copy, ...others] = await list();
    expect([copy.id, others]).toEqual([task.workspaceId, []]);
    await copy.apply();
    expect(readFileSync(join(cwd, 'c.txt'), 'utf8')).toBe('two\n');
  });

  test('fails with its check, and leaves out a patch that is too large', async () => {
    const promptOptions = async () => ({ verify: 'seq 20000; false', verifyRetries: 0 });
    const { options } = projectFrom(REPOSITORY);
    const { run } = await startQueue(options, { promptOptions }, { limits: { maxPatchBytes: 1000 } });
    const { result } = await run('seq 1000 > b.txt');

    expect(result).toMatchObject({ error: withCode('verification_failed'), changes: [{ path: 'b.txt' }] });
    expect(result.patch).toBeUndefined();
    expect(result.warnings).toContainEqual(withCode('patch_omitted'));
    expect(result.verification.output).toHaveLength(16 * 1024);
    expect(result.verification.output).toMatch(/20000\n$/);
  });

  test('whose agent dies is unknown, and has what had changed', async () => {
    const { run } = await startQueue(projectFrom(REPOSITORY).options);
    const { result } = await run('touch b.txt; kill -9 $PPID');
    expect(result).toMatchObject({ outcome: 'unknown', changes: [{ path: 'b.txt' }], workspaceId: expect.any(String) });
  });
});

test("the session's permissions decide, not onRequest", async () => {
  const onRequest = vi.fn(approve);
  const { run } = await startQueue(inProcess().options, {}, { onRequest });
  expect((await run('ask')).result).toMatchObject({
    text: 'denied',
    denials: [{ title: 'rm -r src' }],
    warnings: expect.arrayContaining([withCode('on_request_unused')]),
  });
  expect(onRequest).not.toHaveBeenCalled();
});

test('a canceled or expired task can be followed up', async () => {
  const { options, count } = inProcess();
  const { team, start, run, followUp } = await startQueue(options);
  const taskId = start('hang');
  await expect.poll(() => count('session/prompt')).toBe(1);
  team.cancel({ taskId });
  const stopped = [await team.wait(taskId), await run('hang', { timeoutMs: 50 })];

  expect(stopped.map(({ status }) => status)).toEqual(['canceled', 'expired']);
  for (const task of stopped) expect((await followUp(task, 'Again')).result.text).toBe('Again');
  expect(count('session/resume')).toBe(1);
});

test('a follow-up is not sent to a new conversation', async () => {
  const { options, count } = inProcess();
  let opened = 0;
  const open = async () => {
    const session = await openSession(options);
    return { ...session, binding: { ...session.binding, conversationId: `${opened++}` } };
  };
  const { run, followUp } = await startQueue(options, { open, maxIdleSessions: 0 });
  expect((await followUp(await run('First'), 'Second')).result.error).toEqual(withCode('conversation_lost'));
  expect(count('session/prompt')).toBe(1);
});

test.each([
  ['is kept', z.object({ n: z.string() }), { outcome: 'completed', output: { n: '1' } }],
  ['that is no JSON fails', z.object({ n: z.string().transform(BigInt) }), { error: withCode('output_invalid') }],
  ['that is too large fails', z.object({ n: z.string().transform((n) => n.repeat(2e5)) }), { outcome: 'failed' }],
])('a checked output %s', async (_name, output, expected) => {
  const { run } = await startQueue(inProcess((turn) => turn.say('{"n":"1"}')).options, { promptOptions: { output } });
  expect((await run('Count')).result).toMatchObject(expected);
});

test('a long list is cut, with a warning', async () => {
  const { options } = inProcess(async (turn) => {
    for (let asked = 0; asked < 40; asked++)
      await turn.ask({ title: 'x'.repeat(200), kind: 'execute', input: { command: 'y'.repeat(2000) } });
  });
  const { result } = await (await startQueue(options)).run('Go');
  expect(result.denials.length).toBeGreaterThan(0);
  expect(JSON.stringify(result.denials).length).toBeLessThanOrEqual(32 * 1024 + 1);
  expect(result.warnings[0]).toEqual({ code: 'result_truncated', message: expect.stringContaining('denials') });
});

test.each([{ verifyRetries: 1 }, { timeoutMs: 1 }])('the promptOptions %j fail the task unprompted', async (wrong) => {
  const { options, count } = inProcess();
  const { run, errors } = await startQueue(options, { promptOptions: () => wrong });
  expect((await run('Go')).status).toBe('failed');
  expect(errors).toEqual([withCode('invalid_options')]);
  expect(count('session/prompt')).toBe(0);
});

test('promptOptions are refused for a session of the lower API, which is closed', async () => {
  const session = { binding: {}, startTurn: vi.fn(), close: vi.fn() };
  const { run, errors } = await startQueue({}, { open: async () => session, promptOptions: { verify: 'true' } });
  expect((await run('Go')).status).toBe('failed');
  expect(errors).toEqual([withCode('invalid_options')]);
  expect(session.close).toHaveBeenCalledOnce();
});

test("a target's delegates are refused", async () => {
  const { run } = await startQueue(inProcess().options, {}, { targets: [{ id: 'a', delegates: ['a'] }] });
  expect((await run('Go')).result.error).toEqual(withCode('configuration_rejected'));
});

test('a result has what its run cost, its duration and its model', async () => {
  const cost = { amount: 0.25, currency: 'USD' };
  const choice = { currentValue: 'large', options: [{ value: 'large', name: 'Large' }] };
  const model = { id: 'model', name: 'Model', category: 'model', type: 'select', ...choice };
  const { options } = inProcess(async (turn) => {
    await turn.update({ sessionUpdate: 'usage_update', used: 1, size: 10, cost });
    await turn.update({ sessionUpdate: 'config_option_update', configOptions: [model] });
    await turn.say('Done');
  });
  const { result } = await (await startQueue(options)).run('Go');
  expect(result).toMatchObject({ cost, durationMs: expect.any(Number), model: 'large' });
});
