import { describe, expect, test } from 'vitest';
import { chunk, permission, tick, update } from '../transport/peer';
import { decide, openScripted, readTurn, runTurn, startTurn } from './host';
import { byHand, openWire } from './wire-agent';

const UNAVAILABLE = { status: 'rejected', requestState: 'unavailable' };
const CANCELLED = { outcome: 'cancelled' };
const option = (kind, optionId = kind) => ({ optionId, name: `Label ${optionId}`, kind });
const withdrawal = (requestId) => ({ method: '$/cancel_request', params: { requestId } });
const answering = (decision) => (event, execution) =>
  event.type === 'request.opened' && decide(execution, event.payload.request, decision);
const answersTo = (agent) => agent.received.filter(({ method }) => !method);

async function midTurn(messages, options = {}) {
  const { agent, session } = await openWire(options);
  const execution = startTurn(session);
  const turn = byHand(execution);
  await turn.next();
  agent.send(...messages);
  return { agent, execution, turn, request: (await turn.until('request.opened')).request };
}

test.each([
  ['approved', 'allow'],
  ['denied', 'reject'],
])("%s selects the agent's own option, and the turn goes on", async (decision, optionId) => {
  const { agent, session } = await openScripted(async (turn) => turn.say(await turn.ask({ title: 'Edit' })));
  const { events, text } = await runTurn(session, answering(decision));
  expect(events.slice(1, 6).map(({ type, payload }) => payload.state ?? type)).toEqual([
    'item.started',
    'item.updated',
    'request.opened',
    'waiting_for_request',
    'running',
  ]);
  expect([text, answersTo(agent)[0].result.outcome]).toEqual([decision, { outcome: 'selected', optionId }]);
});

test('an approval shows the whole tool call, as it stood when the agent asked', async () => {
  const tool = (rawInput) =>
    update({ sessionUpdate: 'tool_call_update', toolCallId: 'tool-1', kind: 'execute', rawInput });
  const { agent, request } = await midTurn([tool({ command: 'ls' }), permission(1), tool({ command: 'pwd' })]);
  expect(request.subject).toMatchObject({ title: 'Action 1', toolCall: { toolKind: 'execute', commandSummary: 'ls' } });
  agent.send(agent.ending());
});

test('approvals are offered one at a time, in order, while output flows', async () => {
  const { agent, execution, turn, request } = await midTurn([permission(1), permission(2), chunk('Meanwhile')]);
  const between = [await turn.next(), await turn.next(), await turn.next(), await turn.next()];
  expect(between.map(({ type }) => type)).toEqual([
    'turn.state_changed',
    'item.started',
    'item.started',
    'content.delta',
  ]);
  expect(await decide(execution, request, 'denied')).toEqual({ status: 'delivered' });
  const second = (await turn.until('request.opened')).request;
  await decide(execution, second, 'approved');
  agent.send(agent.ending());
  await readTurn(turn.rest);
  expect(answersTo(agent).map(({ id, result }) => [id, result.outcome.optionId])).toEqual([
    [1, 'reject'],
    [2, 'allow'],
  ]);
});

test('an approval whose tool finished while it waited in line still names a live item', async () => {
  const finished = update({ sessionUpdate: 'tool_call_update', toolCallId: 'tool-2', status: 'completed' });
  const { agent, execution, turn, request } = await midTurn([permission(1), permission(2), finished]);
  await decide(execution, request, 'approved');
  agent.send(agent.ending());
  const { payloads, error } = await readTurn(turn.rest);
  expect([payloads('request.opened')[0].request.prompt, error]).toEqual(['Action 2', undefined]);
});

test('a wrong answer leaves the request open, and a second right one is not sent', async () => {
  const { agent, execution, turn, request } = await midTurn([permission(1)]);
  const resolution = {
    requestKind: 'approval',
    requestId: request.requestId,
    disposition: 'selected',
    optionId: 'allow',
  };
  for (const fault of [{ optionId: 'always' }, { requestId: 'other' }]) {
    await expect(execution.resolveRequest({ resolution: { ...resolution, ...fault } })).rejects.toMatchObject({
      code: 'request_resolution_mismatch',
    });
  }
  await expect(execution.resolveRequest({ resolution, signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
  const receipts = await Promise.all([decide(execution, request, 'denied'), decide(execution, request, 'approved')]);
  expect(receipts).toMatchObject([{ status: 'delivered' }, UNAVAILABLE]);
  agent.send(agent.ending());
  await readTurn(turn.rest);
  expect(answersTo(agent)).toMatchObject([{ result: { outcome: { optionId: 'reject' } } }]);
});

describe('options', () => {
  async function offer(options, decision) {
    const { agent, session } = await openScripted([{ ask: { title: 'Which?', options } }]);
    const { payloads } = await runTurn(session, answering(decision));
    return {
      labels: payloads('request.opened').flatMap(({ request }) => request.options.map(({ label }) => label)),
      warnings: payloads('runtime.warning').map(({ code }) => code),
      outcome: answersTo(agent)[0].result.outcome,
    };
  }

  test("every once-only option is offered, with its label, in the agent's order", async () => {
    const options = [
      option('reject_once'),
      option('allow_once', 'b'),
      option('allow_always'),
      option('allow_once', 'a'),
    ];
    expect((await offer(options, 'approved')).labels).toEqual(['Label reject_once', 'Label b', 'Label a']);
  });

  test.each([
    ['only lasting ones', [option('allow_always'), option('reject_always')]],
    ['two with one ID', [option('allow_always', 'same'), option('reject_once', 'same')]],
  ])('with %s, the request is declined with a warning', async (_what, options) => {
    expect(await offer(options, 'denied')).toEqual({ labels: [], warnings: ['approval_declined'], outcome: CANCELLED });
  });

  test('with no way to allow once, it can still be denied', async () => {
    expect(await offer([option('allow_always'), option('reject_once')], 'denied')).toMatchObject({
      warnings: ['approval_deny_only'],
      outcome: { optionId: 'reject_once' },
    });
  });
});

describe('a request that goes away', () => {
  test('by withdrawal makes way for the next one that still stands', async () => {
    const { agent, execution, turn, request } = await midTurn([1, 2, 3].map((id) => permission(id)));
    agent.send(withdrawal(2), withdrawal(1));
    await tick();
    expect(await decide(execution, request, 'approved')).toMatchObject(UNAVAILABLE);
    expect(await turn.until('request.unavailable')).toEqual({ requestId: request.requestId, reason: 'withdrawn' });
    expect((await turn.until('request.opened')).request.prompt).toBe('Action 3');
    expect(answersTo(agent)).toMatchObject([2, 1].map((id) => ({ id, error: { code: -32800 } })));
    agent.send(agent.ending());
  });

  test('while it is being answered does not pass the answer to the next one', async () => {
    const { agent, execution, turn, request } = await midTurn([permission(1)], { limits: { maxQueuedMessages: 4 } });
    const usage = update({ sessionUpdate: 'usage_update', used: 1, size: 2 });
    agent.send(usage, usage, usage, withdrawal(1), permission(2));
    await tick();
    for (let unread = 4; unread > 1; unread--) await turn.next();
    // Taking the last unread event lets in the frames that were held back.
    const receipt = await execution.resolveRequest({
      resolution: { requestKind: 'approval', requestId: request.requestId, disposition: 'selected', optionId: 'allow' },
      onProviderExecutionStarted: () => void turn.next(),
    });
    agent.send(agent.ending());
    await readTurn(turn.rest);
    expect(receipt).toMatchObject(UNAVAILABLE);
    expect(JSON.stringify(answersTo(agent))).not.toContain('allow');
  });

  test('with its turn is answered as cancelled', async () => {
    const { agent, execution, turn, request } = await midTurn([permission(1)]);
    agent.send(agent.ending());
    expect((await readTurn(turn.rest)).payloads('request.unavailable')).toMatchObject([{ reason: 'turn_ended' }]);
    expect(await decide(execution, request, 'approved')).toMatchObject(UNAVAILABLE);
    expect(answersTo(agent)).toMatchObject([{ result: { outcome: CANCELLED } }]);
  });
});

test('an approval for another session is never offered', async () => {
  const foreign = permission(1);
  foreign.params.sessionId = 'other';
  const { agent, request } = await midTurn([foreign, permission(2)]);
  await tick();
  expect([request.prompt, answersTo(agent)]).toMatchObject(['Action 2', [{ id: 1, result: { outcome: CANCELLED } }]]);
  agent.send(agent.ending());
});
