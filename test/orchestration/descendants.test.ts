import { once } from 'node:events';
import { createDelegationCoordinator, createInMemoryDelegationStore } from 'acp-host/orchestration';
import { describe, expect, onTestFinished, test } from 'vitest';
import { toolsOf, withCode } from './delegation.js';

describe('descendants', () => {
  const targets = [{ id: 'a', delegates: ['a', 'b'] }, { id: 'b' }];

  /** Each child delegates if it can and waits for that; the last one does `atBottom`. */
  async function startChain(limits, atBottom) {
    const offered = [];
    const executor = {
      async run(run, context) {
        await context.beforePrompt();
        const binding = context.createHostBinding();
        if (!binding) return { text: 'bottom', truncated: false, outcome: await atBottom(context) };
        const call = toolsOf(binding);
        offered.push({ call, ids: (await call('delegation_targets')).targets.map(({ id }) => id) });
        const { taskId } = await call('delegate_task', { operationId: run.runId, target: 'a', prompt: 'Deeper' });
        const { result } = await call('task_status', { taskId });
        return { ...result, text: `>${result.text}` };
      },
      async dispose() {},
    };
    const coordinator = await createDelegationCoordinator({ targets, executor, limits });
    onTestFinished(() => coordinator.dispose());
    return { coordinator, offered, parent: coordinator.bindParent({ parentId: 'root', targets: ['a'] }) };
  }

  test('cannot deadlock a full pool, pass the depth, or gain a target that an ancestor lacks', async () => {
    const { parent, offered } = await startChain({ maxActive: 1, maxDepth: 3 }, () => 'completed');
    const tasks = ['1', '2'].map((prompt) => parent.wait(parent.delegate({ target: 'a', prompt }).taskId));

    expect((await Promise.all(tasks)).map(({ result }) => result.text)).toEqual(['>>bottom', '>>bottom']);
    expect(offered.map(({ ids }) => ids)).toEqual([['a'], ['a'], ['a'], ['a']]);
  });

  test('are canceled with their ancestor, and can start no more', async () => {
    const untilCanceled = ({ signal }) =>
      new Promise((resolve) => signal.addEventListener('abort', () => resolve('canceled')));
    const { coordinator, parent, offered } = await startChain({ maxDepth: 3 }, untilCanceled);
    const statuses = () => coordinator.tasks().map(({ status }) => status);
    const { taskId } = parent.delegate({ target: 'a', prompt: 'Go.' });
    await expect.poll(statuses).toEqual(['running', 'running', 'running']);

    parent.cancel({ taskId });
    const late = await offered[1].call('delegate_task', { operationId: 'late', target: 'a', prompt: 'More' });
    await parent.wait(taskId);
    expect(late).toEqual(withCode('parent_stopped'));
    expect(statuses()).toEqual(['canceled', 'canceled', 'canceled']);
  });

  /** Runs each prompt as the step that it names, with the tools that the task's session got when it opened. */
  async function startSteps(steps, options = {}) {
    const sessions = new Map();
    const executor = {
      async run({ taskId, prompt }, context) {
        await context.beforePrompt();
        if (!sessions.has(taskId)) sessions.set(taskId, context.createHostBinding());
        const text = JSON.stringify((await steps[prompt]?.(toolsOf(sessions.get(taskId)), context)) ?? null);
        return { outcome: 'completed', text, truncated: false, conversation: 'kept' };
      },
      async dispose() {},
    };
    const coordinator = await createDelegationCoordinator({ targets, executor, ...options });
    onTestFinished(() => coordinator.dispose());
    return { coordinator, parent: coordinator.bindParent({ parentId: 'root' }) };
  }

  const tryB = async (call) => [
    (await call('delegation_targets')).targets.map(({ id }) => id),
    (await call('delegate_task', { operationId: '1', target: 'b', prompt: 'Go.' })).code,
  ];

  test('lose a target in a follow-up, if their ancestor has lost it', async () => {
    const { coordinator, parent } = await startSteps({ tryB });
    const { taskId } = await parent.wait(parent.delegate({ target: 'a', prompt: 'Go.' }).taskId);

    coordinator.bindParent({ parentId: 'root', targets: ['a'] }).send({ taskId, prompt: 'tryB' });
    expect(JSON.parse((await parent.wait(taskId)).result.text)).toEqual([['a'], 'target_not_allowed']);
  });

  test('lose a target that the host has withdrawn while they were queued', async () => {
    const store = createInMemoryDelegationStore();
    const before = await startSteps({}, { store });
    const { taskId } = before.parent.delegate({ target: 'a', prompt: 'tryB' });
    await before.coordinator.dispose({ mode: 'detach' });

    const { parent } = await startSteps({ tryB }, { store, targets: [{ id: 'a', delegates: ['a'] }, { id: 'b' }] });
    expect(JSON.parse((await parent.wait(taskId)).result.text)).toEqual([['a'], 'target_not_allowed']);
  });

  test('keep their ancestor from being forgotten, since a cancel reaches them through it', async () => {
    const { coordinator, parent } = await startSteps({
      handOn: (call) => call('delegate_task', { operationId: '1', target: 'b', prompt: 'hang' }),
      hang: (_call, { signal }) => signal.aborted || once(signal, 'abort'),
    });
    const { taskId } = await parent.wait(parent.delegate({ target: 'a', prompt: 'handOn' }).taskId);
    expect(() => coordinator.forget(taskId)).toThrow(withCode('task_busy'));

    coordinator.cancel(taskId);
    await expect.poll(() => coordinator.tasks()[1].result).toBeDefined();
    coordinator.forget(taskId);
    expect(coordinator.tasks()).toHaveLength(1);
  });
});
