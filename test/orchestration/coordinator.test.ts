import { createDelegationCoordinator, createInMemoryDelegationStore } from 'acp-host/orchestration';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startScripted } from '../provider/host.js';
import { startDelegation, toolsOf, withCode } from './delegation.js';

describe('the tools', () => {
  test('list targets, start a task, follow it up and collect it', async () => {
    const { parent } = await startDelegation({ targets: [{ id: 'a', description: 'Reviews' }] });
    const call = toolsOf(parent.createHostBinding());

    expect(await call('delegation_targets')).toEqual({ targets: [{ id: 'a', description: 'Reviews' }] });
    const { taskId } = await call('delegate_task', { operationId: '1', target: 'a', prompt: 'First' });
    expect(await call('task_status', { taskId })).toMatchObject({ status: 'completed', result: { text: 'First' } });
    await call('task_send', { operationId: '2', taskId, message: 'Second' });
    expect(await call('task_status', { taskId })).toMatchObject({ result: { text: 'Second' } });
  });

  test('are absent until the host lists targets', async () => {
    const { parent, start } = await startDelegation({ targets: [] });
    expect(parent.createHostBinding()).toBeUndefined();
    expect(() => start('Go.')).toThrow(withCode('target_not_allowed'));
  });

  test('keep a parent to its own tasks and targets, whatever the arguments say', async () => {
    const { coordinator, start, statuses } = await startDelegation({ targets: [{ id: 'a' }, { id: 'b' }] });
    const taskId = start('hang');
    const call = toolsOf(coordinator.bindParent({ parentId: 'other', targets: ['b'] }).createHostBinding());

    expect(await call('task_status', { taskId })).toEqual(await call('task_status', { taskId: 'absent' }));
    expect(await call('task_cancel', { operationId: '1', taskId })).toEqual(withCode('task_not_found'));
    expect(await call('task_send', { operationId: '2', taskId, message: 'Hi' })).toEqual(withCode('task_not_found'));
    expect(await call('task_status', { taskId, parentId: 'parent' })).toEqual(withCode('host_tool_invalid_arguments'));
    expect(await call('delegate_task', { operationId: '3', target: 'a', prompt: 'Hi' })).toEqual(
      withCode('target_not_allowed'),
    );
    await expect.poll(statuses, { timeout: 10_000 }).toEqual(['running']);
  });

  test('wait no longer than the limit, and show nothing of an open approval', async () => {
    const onRequest = () => new Promise(() => {});
    const { parent, start, statuses } = await startDelegation({ limits: { maxWaitMs: 5 }, onRequest });
    const taskId = start('ask');
    await expect.poll(statuses, { timeout: 10_000 }).toEqual(['waiting']);

    const status = await toolsOf(parent.createHostBinding())('task_status', { taskId, waitMs: 3_600_000 });
    expect(status).toEqual({ taskId, runId: expect.any(String), target: 'a', status: 'waiting' });
  });

  test('stop with their session, while its children go on', async () => {
    const { parent, resultOf } = await startDelegation();
    const binding = parent.createHostBinding();
    const { taskId } = await toolsOf(binding)('delegate_task', { operationId: '1', target: 'a', prompt: 'Go.' });
    binding.release();

    expect(await toolsOf(binding)('task_status', { taskId })).toEqual(withCode('host_binding_released'));
    expect(await resultOf(taskId)).toMatchObject({ outcome: 'completed' });
  });
});

describe('an operation ID', () => {
  test('returns the first receipt when repeated, and fails with other input', async () => {
    const { parent, coordinator, resultOf, prompts } = await startDelegation();
    const input = { operationId: '1', target: 'a', prompt: 'Go.' };
    const receipt = parent.delegate(input);
    await resultOf(receipt.taskId);

    expect(parent.delegate({ prompt: 'Go.', target: 'a', operationId: '1' })).toEqual({ ...receipt, duplicate: true });
    expect(() => parent.delegate({ ...input, prompt: 'Stop.' })).toThrow(withCode('operation_conflict'));
    expect(prompts()).toEqual(['Go.']);
    expect(coordinator.bindParent({ parentId: 'other' }).delegate(input).duplicate).toBe(false);
  });

  test('keeps a repeated cancel from stopping a later follow-up', async () => {
    const { parent, start, resultOf, agent } = await startDelegation();
    const cancel = { operationId: 'stop', taskId: start('hang') };
    await agent.waitFor('session/prompt');
    const receipt = parent.cancel(cancel);
    expect(await resultOf(cancel.taskId)).toMatchObject({ outcome: 'canceled', reason: 'cancelled' });

    parent.send({ taskId: cancel.taskId, prompt: 'Next' });
    expect(parent.cancel(cancel)).toEqual({ ...receipt, status: 'cancel_requested', duplicate: true });
    expect(await resultOf(cancel.taskId)).toMatchObject({ outcome: 'completed' });
  });
});

describe('the inbox', () => {
  test('holds each result that was meant for it, until it is acknowledged', async () => {
    const { parent, start, resultOf } = await startDelegation();
    await resultOf(start('Collected'));
    const next = parent.inbox.next();
    const taskId = start('First', { inbox: true });
    const entry = await next;
    parent.send({ taskId, prompt: 'Second', inbox: true });
    await resultOf(taskId);

    expect(parent.inbox.list().map(({ result }) => result.text)).toEqual(['First', 'Second']);
    expect([parent.inbox.acknowledge(entry), parent.inbox.acknowledge(entry)]).toEqual([true, false]);
    expect(parent.inbox.list()).toMatchObject([{ prompt: 'Second' }]);
  });

  test('gives results in the order in which they came, and none of a forgotten task', async () => {
    const { parent, coordinator, start, resultOf } = await startDelegation();
    const [slow, forgotten, quick] = ['hang', 'Forgotten', 'Quick'].map((prompt) => start(prompt, { inbox: true }));
    await Promise.all([forgotten, quick].map(resultOf));
    coordinator.cancel(slow);
    await resultOf(slow);
    coordinator.forget(forgotten);

    expect(parent.inbox.list().map(({ taskId }) => taskId)).toEqual([quick, slow]);
    expect(await parent.inbox.next()).toMatchObject({ taskId: quick });
  });

  test('drops a result that the parent has collected itself', async () => {
    const { parent, start } = await startDelegation();
    await toolsOf(parent.createHostBinding())('task_status', { taskId: start('Go.', { inbox: true }) });
    expect(parent.inbox.list()).toEqual([]);
  });

  test('is not offered to a model unless the host reads it', async () => {
    const { coordinator } = await startDelegation();
    const call = toolsOf(coordinator.bindParent({ parentId: 'other' }).createHostBinding());
    const input = { operationId: '1', target: 'a', prompt: 'Go.', completionPolicy: 'next_turn' };
    expect(await call('delegate_task', input)).toEqual(withCode('host_tool_invalid_arguments'));
  });

  test('ends a wait on abort, and on disposal', async () => {
    const { parent, coordinator } = await startDelegation();
    await expect(parent.inbox.next({ signal: AbortSignal.abort('Enough') })).rejects.toBe('Enough');
    const ended = expect(parent.inbox.next()).rejects.toEqual(withCode('coordinator_disposed'));
    await coordinator.dispose();
    await ended;
  });
});

describe('the limits', () => {
  test('queue runs in order, refuse a full queue, and free the place of a canceled run', async () => {
    const { parent, start, resultOf, prompts, agent } = await startDelegation({
      limits: { maxActive: 1, maxQueued: 2 },
    });
    const [active, dropped] = [start('hang'), start('Dropped'), start('Second')];
    expect(() => start('Refused')).toThrow(withCode('queue_full'));

    parent.cancel({ taskId: dropped });
    const last = start('Third');
    expect(await resultOf(dropped)).toMatchObject({ outcome: 'canceled', reason: 'not_dispatched' });
    await agent.waitFor('session/prompt');
    parent.cancel({ taskId: active });
    await resultOf(last);
    expect(prompts()).toEqual(['hang', 'Second', 'Third']);
  });

  test('bound the prompt, and the tasks until the host forgets one', async () => {
    const { coordinator, start, resultOf } = await startDelegation({ limits: { maxTasks: 1, maxPromptBytes: 4 } });
    expect(() => start('ééé')).toThrow(withCode('prompt_too_large'));
    const taskId = start('éé');
    expect(() => coordinator.forget(taskId)).toThrow(withCode('task_busy'));
    await resultOf(taskId);
    expect(() => start('Two')).toThrow(withCode('task_limit'));
    coordinator.forget(taskId);
    expect(await resultOf(start('Two'))).toMatchObject({ text: 'Two' });
  });
});

describe('disposal', () => {
  test('cancels every task and closes every session', async () => {
    const { coordinator, start, statuses, agent } = await startDelegation({ limits: { maxActive: 1 } });
    start('hang');
    start('Queued');
    await agent.waitFor('session/prompt');
    await coordinator.dispose();

    expect(statuses()).toEqual(['canceled', 'canceled']);
    expect(agent.openConnections).toBe(0);
    expect(() => start('Late')).toThrow(withCode('coordinator_disposed'));
  });

  test('can let the queue finish', async () => {
    const { coordinator, start, statuses } = await startDelegation({ limits: { maxActive: 1 } });
    start('1');
    start('2');
    await coordinator.dispose({ mode: 'drain' });
    expect(statuses()).toEqual(['completed', 'completed']);
  });
});

describe('a run that goes on elsewhere', () => {
  async function startRemote(work, options) {
    const executor = { run: (_run, context) => work(context), reattach() {}, async dispose() {} };
    const coordinator = await createDelegationCoordinator({ targets: [{ id: 'a' }], executor, ...options });
    onTestFinished(() => coordinator.dispose());
    const parent = coordinator.bindParent({ parentId: 'root' });
    const { taskId } = parent.delegate({ target: 'a', prompt: 'Go.' });
    return { coordinator, ended: () => parent.wait(taskId) };
  }

  test('is queued for as long as its executor says so', async () => {
    const statuses = [];
    async function work(context) {
      context.setQueued(true);
      await context.beforePrompt();
      statuses.push('recorded');
      context.setQueued(false);
      return { outcome: 'completed', text: '', truncated: false };
    }
    await (await startRemote(work, { onStatus: ({ status }) => statuses.push(status) })).ended();
    expect(statuses).toEqual(['queued', 'recorded', 'running', 'completed']);
  });

  test('and is lost during a drain is unknown, and the host is told why', async () => {
    const [errors, failure] = [[], new Error('Terminated')];
    const work = (context) => context.beforePrompt().then(() => Promise.reject(failure));
    const { coordinator } = await startRemote(work, { onError: (error) => errors.push(error) });
    await coordinator.dispose({ mode: 'drain' });

    expect(coordinator.tasks()).toMatchObject([{ status: 'unknown' }]);
    expect(errors).toEqual([failure]);
  });
});

describe('a store that fails', () => {
  const failingWhen = (fails) => {
    const store = createInMemoryDelegationStore();
    const save = (taskId, record) => {
      if (fails(JSON.parse(record).run)) throw new Error('Disk full at /secret/path');
      store.save(taskId, record);
    };
    return { ...store, save };
  };

  test('accepts no task', async () => {
    const { start, statuses } = await startDelegation({ store: failingWhen(() => true) });
    expect(() => start('Go.')).toThrow('Disk full');
    expect(statuses()).toEqual([]);
  });

  test('lets no unrecorded prompt leave, and tells the host alone why', async () => {
    const { start, resultOf, prompts, errors } = await startDelegation({ store: failingWhen((run) => run.startedAt) });
    const result = await resultOf(start('Go.'));

    expect(result).toMatchObject({ outcome: 'failed', error: withCode('executor_failed') });
    expect(result.error.message).not.toContain('/secret/path');
    expect(errors[0].message).toContain('Disk full');
    expect(prompts()).toEqual([]);
  });

  test('still lets a model read a result that cannot leave the inbox', async () => {
    const { start, parent } = await startDelegation({ store: failingWhen((run) => run.result) });
    const status = await toolsOf(parent.createHostBinding())('task_status', { taskId: start('Go.', { inbox: true }) });
    expect(status).toMatchObject({ result: { text: 'Go.' } });
  });

  test('still lets a child be canceled, and its result be read', async () => {
    const { start, resultOf, parent, agent } = await startDelegation({
      store: failingWhen((run) => run.cancelRequested),
    });
    const taskId = start('hang');
    await agent.waitFor('session/prompt');
    expect(() => parent.cancel({ taskId })).toThrow('Disk full');
    expect(await resultOf(taskId)).toMatchObject({ outcome: 'canceled' });
  });
});

test.each([
  [{ targets: [{ id: 'a' }, { id: 'a' }] }, 'Two targets have one ID'],
  [{ targets: [{ id: 'a', delegates: ['b'] }] }, 'delegates'],
  [{ targets: [{ id: 'absent' }] }, 'No definition has the ID "absent"'],
  [{ targets: [], limits: { maxActive: 0 } }, 'limits.maxActive'],
  [{ targets: [], registry: undefined }, 'either registry or executor'],
])('wrong options are refused at the start: %j', async (options, message) => {
  const { registry } = await startScripted([]);
  await expect(createDelegationCoordinator({ registry, ...options })).rejects.toThrow(message);
});
