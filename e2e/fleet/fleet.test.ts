import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@temporalio/client';
import {
  createDelegationCoordinator,
  createInMemoryDelegationStore,
  createSqliteDelegationStore,
} from 'acp-host/orchestration';
import { createTemporalExecutor } from 'acp-host/orchestration/temporal';
import { parseAgentEvent } from 'acp-host/protocol';
import Database from 'libsql';
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { living } from '../../test/process/processes.js';
import { kill, SECRET, startFleet } from './fleet.mjs';
import { SEALING } from './sealing.mjs';

let fleet: Awaited<ReturnType<typeof startFleet>>;
const workers = {};

beforeAll(async () => {
  fleet = await startFleet();
});
afterAll(() => fleet?.stop());

beforeEach(async () => {
  const missing = ['one', 'two'].filter((name) => !workers[name] || workers[name].killed);
  await Promise.all(missing.map(async (name) => Object.assign(workers, { [name]: await fleet.startWorker(name) })));
});

afterEach(() => {
  const prompts = fleet.journal().map(({ prompt }) => prompt);
  expect(prompts, 'No prompt is sent twice').toEqual([...new Set(prompts)]);
});

async function startCoordinator({ client = fleet.client, ...options } = {}) {
  const events = [];
  const coordinator = await createDelegationCoordinator({
    targets: ['agent', 'rare'].map((id) => ({ id, instanceId: 'agent' })),
    executor: createTemporalExecutor({ client, heartbeatTimeoutMs: 10_000 }),
    limits: { maxActive: 100 },
    onEvent: ({ event }) => events.push(parseAgentEvent(event)),
    ...options,
  });
  onTestFinished(() => coordinator.dispose());
  const parent = coordinator.bindParent({ parentId: 'parent' });
  return {
    coordinator,
    parent,
    events,
    warnings: () => events.filter(({ type }) => type === 'runtime.warning').map(({ payload }) => payload.code),
    start: (prompt, target = 'agent') => parent.delegate({ target, prompt }).taskId,
    resultOf: async (taskId) => (await parent.wait(taskId)).result,
  };
}

const entriesFor = (start) => fleet.journal().filter(({ prompt }) => prompt.startsWith(start));
const untilPrompted = (start, count = 1) => expect.poll(() => entriesFor(start).length).toBe(count);
const open = (gate) => writeFileSync(join(fleet.folder, gate), '');
const numbered = (start, length) => Array.from({ length }, (_, index) => `${start} ${index}`);
const workflowOf = ({ runId }) => fleet.client.workflow.getHandle(`acp-host/${runId}`);

function textIn(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return typeof value === 'object' && value ? Object.values(value).map(textIn).join(' ') : String(value);
}

function approve({ request: { requestId, options } }) {
  const { optionId } = options.find(({ decision }) => decision === 'approved');
  return { requestKind: 'approval', requestId, disposition: 'selected', optionId };
}

test('50 tasks spread over both workers, each in the folder that its worker gave it', async () => {
  const { start, resultOf } = await startCoordinator();
  const prompts = numbered('spread', 50);
  const taskIds = prompts.map((prompt) => start(prompt));
  const results = await Promise.all(taskIds.map(resultOf));

  expect(results.map(({ text }) => text)).toEqual(prompts.map((prompt) => `Did ${prompt}`));
  const entries = entriesFor('spread');
  expect(new Set(entries.map(({ worker }) => worker))).toEqual(new Set(['one', 'two']));
  for (const { prompt, worker, cwd } of entries) {
    expect(cwd).toBe(join(fleet.folder, worker, taskIds[prompts.indexOf(prompt)]));
  }
});

test('an approval travels whole to the host and back, and one too large to travel is denied', async () => {
  const onRequest = vi.fn(approve);
  const { start, resultOf, warnings } = await startCoordinator({ onRequest });

  expect(await resultOf(start('ask 500000'))).toMatchObject({ text: 'approved' });
  expect(onRequest.mock.calls[0][0].request.subject.toolCall.input.content).toHaveLength(500_000);
  expect(await resultOf(start('ask 2500000'))).toMatchObject({ outcome: 'completed', text: 'denied' });
  expect(onRequest).toHaveBeenCalledOnce();
  expect(warnings()).toEqual(['request_too_large']);
});

test('a host whose callback fails denies', async () => {
  const { start, resultOf } = await startCoordinator({ onRequest: () => ({ requestId: 'nonsense' }) });
  expect(await resultOf(start('ask 1'))).toMatchObject({ text: 'denied' });
});

test('a cancel reaches the agent, and withdraws its open request', async () => {
  const onRequest = vi.fn(() => new Promise(() => {}));
  const { start, resultOf, parent } = await startCoordinator({ onRequest });
  const taskIds = [start('hang until canceled'), start('ask 2')];
  await untilPrompted('hang until canceled');
  await expect.poll(() => onRequest.mock.calls.length).toBe(1);

  for (const taskId of taskIds) parent.cancel({ taskId });
  const confirmed = { outcome: 'canceled', reason: 'cancelled' };
  expect(await Promise.all(taskIds.map(resultOf))).toMatchObject([confirmed, confirmed]);
  expect(onRequest.mock.calls[0][0].signal.aborted).toBe(true);
});

test('a run waits for a worker that has its target, and can be canceled meanwhile', async () => {
  const { start, resultOf, parent, coordinator } = await startCoordinator();
  const [kept, dropped] = [start('rare kept', 'rare'), start('rare dropped', 'rare')];
  for (const task of coordinator.tasks()) await expect.poll(() => workflowOf(task).describe()).toBeDefined();
  expect(coordinator.tasks().map(({ status }) => status)).toEqual(['queued', 'queued']);
  parent.cancel({ taskId: dropped });
  expect(await resultOf(dropped)).toMatchObject({ outcome: 'canceled', reason: 'not_dispatched' });

  const specialist = await fleet.startWorker('specialist', { targets: ['rare'] });
  expect(await resultOf(kept)).toMatchObject({ outcome: 'completed' });
  expect(entriesFor('rare')).toMatchObject([{ prompt: 'rare kept', worker: 'specialist' }]);

  const running = start('hang through a shutdown', 'rare');
  await untilPrompted('hang through a shutdown');
  await expect.poll(() => coordinator.tasks().at(-1).status).toBe('running');
  await kill(specialist, 'SIGTERM');
  expect(await resultOf(running)).toMatchObject({ outcome: 'canceled', reason: 'cancelled' });
  expect(specialist.exitCode).toBe(0);
});

test("progress arrives within bounds, and the history holds nothing of the worker's secret", async () => {
  const { start, parent, events, warnings } = await startCoordinator();
  const tasks = await Promise.all(
    ['env', 'garble', 'no checkout', 'flood'].map((prompt) => parent.wait(start(prompt))),
  );

  expect(tasks.map(({ result }) => result)).toMatchObject([
    { text: 'Did env' },
    { outcome: 'unknown' },
    { outcome: 'failed', error: { code: 'executor_failed' } },
    { outcome: 'completed', truncated: true, text: expect.stringMatching(/xDid flood$/) },
  ]);
  expect(events.filter(({ type }) => type === 'item.completed').map(({ payload }) => payload.title)).toContain('env');
  expect(warnings()).toContain('progress_dropped');
  for (const task of tasks) {
    const readable = textIn(await workflowOf(task).fetchHistory());
    expect(readable).toContain(task.prompt);
    expect(readable).not.toContain(SECRET);
    expect((await workflowOf(task).describe()).historySize).toBeLessThan(5 * 2 ** 20);
  }
});

test('a follow-up goes to the agent that has the conversation, and fails clearly once its worker is gone', async () => {
  const { start, resultOf, parent } = await startCoordinator();
  const taskId = start('talk first');
  await resultOf(taskId);
  for (const prompt of numbered('talk', 4)) {
    parent.send({ taskId, prompt });
    expect(await resultOf(taskId)).toMatchObject({ text: `Did ${prompt}` });
  }
  expect(new Set(entriesFor('talk').map(({ pid }) => pid)).size).toBe(1);

  await kill(workers[entriesFor('talk')[0].worker]);
  parent.send({ taskId, prompt: 'talk to nobody' });
  expect(await resultOf(taskId)).toMatchObject({ outcome: 'failed', error: { code: 'conversation_lost' } });
});

test('a killed worker leaves its runs unknown and its agents gone, and the other finishes the queue', async () => {
  const { start, parent } = await startCoordinator();
  const taskIds = numbered('await killed', 10).map((prompt) => start(prompt));
  await untilPrompted('await killed', 4);
  const lost = entriesFor('await killed').filter(({ worker }) => worker === 'one');
  expect(lost).toHaveLength(2);

  await kill(workers.one);
  await expect.poll(() => living(...lost.map(({ pid }) => pid))).toEqual([]);
  open('killed');

  for (const { prompt, result } of await Promise.all(taskIds.map((taskId) => parent.wait(taskId)))) {
    const wasLost = lost.some((entry) => entry.prompt === prompt);
    expect(result).toMatchObject(
      wasLost ? { outcome: 'unknown', error: { code: 'worker_lost' } } : { text: `Did ${prompt}` },
    );
  }
});

test('a workflow that an operator resets does not send its prompt again', async () => {
  const { start, resultOf, coordinator } = await startCoordinator();
  const taskId = start('await reset');
  await untilPrompted('await reset');
  const workflow = workflowOf(coordinator.tasks()[0]);
  const { events } = await workflow.fetchHistory();
  await fleet.client.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: workflow.workflowId },
    workflowTaskFinishEventId: events.find((event) => event.workflowTaskCompletedEventAttributes).eventId,
    requestId: crypto.randomUUID(),
  });
  open('reset');

  const result = await resultOf(taskId);
  expect(entriesFor('await reset')).toHaveLength(1);
  expect(result).toMatchObject({ outcome: 'unknown' });
});

test('a run whose worker is killed before the prompt goes to another', async () => {
  const { start, resultOf } = await startCoordinator();
  const taskId = start('slow checkout');
  const marker = join(fleet.folder, 'checkout');
  await expect.poll(() => existsSync(marker) && readFileSync(marker, 'utf8')).toBeTruthy();

  await kill(workers[readFileSync(marker, 'utf8')]);
  expect(await resultOf(taskId)).toMatchObject({ outcome: 'completed', text: 'Did slow checkout' });
});

test('a coordinator that is killed and restarted loses no result, and is asked the open request again', async () => {
  const file = join(fleet.folder, 'tasks.db');
  const prompts = ['before the crash', 'await meanwhile', 'await afterwards', 'ask 3', 'still queued'];
  const first = fleet.startProcess('coordinator', { file, prompts, maxActive: 3 });
  const reports = [];
  first.on('message', ({ statuses }) => reports.push(statuses));
  await expect.poll(() => reports.at(-1)).toEqual(['completed', 'running', 'running', 'waiting', 'queued']);
  await kill(first);
  open('meanwhile');
  await untilPrompted('await afterwards');

  const store = createSqliteDelegationStore(new Database(file));
  const { coordinator, resultOf } = await startCoordinator({ store, onRequest: approve });
  const [before, meanwhile, ...rest] = coordinator.tasks().map(({ taskId }) => resultOf(taskId));
  await meanwhile;
  open('afterwards');
  const texts = (await Promise.all([before, meanwhile, ...rest])).map(({ text }) => text);
  expect(texts).toEqual(prompts.map((prompt) => (prompt === 'ask 3' ? 'approved' : `Did ${prompt}`)));
});

test('a detached coordinator leaves its run going, and the next does not ask what was answered', async () => {
  const store = createInMemoryDelegationStore();
  const first = await startCoordinator({ store, onRequest: approve });
  const taskId = first.start('ask 4 handover');
  await expect.poll(() => first.events.some(({ payload }) => payload.delta === 'approved')).toBe(true);
  await first.coordinator.dispose({ mode: 'detach' });

  const onRequest = vi.fn(approve);
  const second = await startCoordinator({ store, onRequest });
  open('handover');
  expect(await second.resultOf(taskId)).toMatchObject({ outcome: 'completed', text: 'approved' });
  expect(onRequest).not.toHaveBeenCalled();
});

test('the next coordinator can read a history that is larger than one gRPC message', async () => {
  const store = createInMemoryDelegationStore();
  const first = await startCoordinator({ store, onRequest: approve });
  const taskId = first.start('nag large');
  await expect.poll(() => first.events.some(({ payload }) => payload.delta === 'Asked. ')).toBe(true);
  await first.coordinator.dispose({ mode: 'detach' });

  const { coordinator } = await startCoordinator({ store });
  open('large');
  await expect.poll(() => coordinator.tasks(), { timeout: 30_000 }).toMatchObject([{ taskId, status: 'completed' }]);
});

test.each([
  ['just now is started', 0, { outcome: 'completed' }],
  [
    'so long ago that Temporal may have forgotten it is unknown',
    86_400_000,
    { outcome: 'unknown', error: { code: 'fleet_refused' } },
  ],
])('a run that Temporal lacks and that was recorded %s', async (prompt, ageMs, result) => {
  const store = createInMemoryDelegationStore();
  const run = {
    runId: `run-${ageMs}`,
    prompt,
    timeoutMs: 60_000,
    inbox: false,
    startedAt: new Date(Date.now() - ageMs),
  };
  const task = { version: 1, taskId: 'task', parentId: 'parent', targetId: 'agent', depth: 1, workingDirectory: '/' };
  store.acquire();
  store.save('task', JSON.stringify({ ...task, run, delegates: [], earlierRuns: [], operations: [] }));
  store.release();
  expect(await (await startCoordinator({ store })).resultOf('task')).toMatchObject(result);
});

test('a payload codec keeps prompts and approvals out of the history', async () => {
  const sealed = await fleet.startWorker('sealed', { targets: ['rare'], taskQueue: 'sealed', sealed: true });
  onTestFinished(() => kill(sealed));
  const client = new Client({ connection: fleet.connection, dataConverter: SEALING });
  const executor = createTemporalExecutor({ client, taskQueue: 'sealed' });
  const { start, parent } = await startCoordinator({ executor, onRequest: approve });
  const task = await parent.wait(start('ask 40', 'rare'));

  expect(task.result.text).toBe('approved');
  expect(textIn(await workflowOf(task).fetchHistory())).not.toMatch(/ask 40|x{40}|approved/);
});

test('a wrong namespace fails the task, unprompted', async () => {
  const { start, resultOf } = await startCoordinator({
    client: new Client({ connection: fleet.connection, namespace: 'absent' }),
  });
  expect(await resultOf(start('nowhere'))).toMatchObject({ outcome: 'failed', error: { code: 'fleet_refused' } });
});

test('a run outlasts a restart of the server', async () => {
  const { start, resultOf } = await startCoordinator({
    executor: createTemporalExecutor({ client: fleet.client, heartbeatTimeoutMs: 120_000 }),
  });
  const taskId = start('await restarted');
  await untilPrompted('await restarted');
  await fleet.restartServer();
  open('restarted');
  expect(await resultOf(taskId)).toMatchObject({ outcome: 'completed' });
});
