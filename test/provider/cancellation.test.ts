import { describe, expect, test, vi } from 'vitest';
import { chunk, tick } from '../transport/peer';
import { decide, openScripted, readTurn, runTurn, startTurn } from './host';
import { openWire, useFakeClock } from './wire-agent';

const CANCELED = { outcome: 'canceled', reason: 'cancelled', cancelRequested: true };
const thenAgain = (first) => ({ turns: [first, [{ say: 'Again' }]] });
const HANGING = thenAgain([{ say: 'Working' }, { hang: 'until-cancel' }]);
const interrupt = (session, { turnId }, reason = 'user_requested') =>
  session.interruption.interruptTurn({ turnId, reason });

async function interruptAt(type, session, reason?) {
  let receipt: unknown;
  const turn = await runTurn(session, async (event, execution) => {
    if (event.type === type) receipt = await interrupt(session, execution, reason);
  });
  return { ...turn, receipt };
}

describe('a cancel that the agent confirms leaves the session usable', () => {
  test.each([
    ['user_requested', 'canceled'],
    ['timeout', 'expired'],
  ])('after an interruption for %s', async (reason, outcome) => {
    const { session } = await openScripted(HANGING);
    const { receipt, completion } = await interruptAt('content.delta', session, reason);
    expect([receipt, completion]).toEqual([{ status: 'canceled' }, { ...CANCELED, outcome }]);
    expect((await runTurn(session)).text).toBe('Again');
  });

  test('after an abort', async () => {
    const { session } = await openScripted(HANGING);
    const controller = new AbortController();
    const onEvent = ({ type }) => type === 'content.delta' && controller.abort();
    expect((await runTurn(session, onEvent, { signal: controller.signal })).completion).toEqual(CANCELED);
    expect((await runTurn(session)).text).toBe('Again');
  });

  test.each([
    ['content.delta', HANGING, 1],
    ['turn.completed', thenAgain([]), 0],
  ])('after the loop is left at %s', async (type, script, cancels) => {
    const { agent, session } = await openScripted(script);
    for await (const { event } of startTurn(session).outputs) if (event.type === type) break;
    expect((await runTurn(session)).text).toBe('Again');
    expect(agent.received.filter(({ method }) => method === 'session/cancel')).toHaveLength(cancels);
  });
});

test.each([
  [{ stop: 'end_turn' }, 'completed', { outcome: 'completed', reason: 'end_turn' }],
  [{ fail: { code: -32800 } }, 'canceled', { outcome: 'canceled' }],
  [{ fail: { code: -32603 } }, 'failed', { outcome: 'failed' }],
])('a cancel answered with %j is %s, with cancelRequested', async (ending, status, expected) => {
  const { session } = await openScripted([{ say: 'Working' }, { hang: 'until-cancel' }, { say: ', done' }, ending]);
  expect(await interruptAt('content.delta', session)).toMatchObject({
    receipt: { status },
    completion: { ...expected, cancelRequested: true },
    text: 'Working, done',
  });
});

test('a cancel answers every waiting approval, and fences a late answer', async () => {
  const { agent, session } = await openScripted((turn) =>
    Promise.all([turn.ask({ title: 'A' }), turn.ask({ title: 'B' })]),
  );
  const controller = new AbortController();
  const receipts = [];
  const onEvent = async ({ payload: { request } }, execution) => {
    if (!request) return;
    controller.abort();
    receipts.push(await decide(execution, request, 'approved'));
  };
  const { completion, payloads } = await runTurn(session, onEvent, { signal: controller.signal });
  expect([completion, receipts]).toMatchObject([CANCELED, [{ status: 'rejected', requestState: 'unavailable' }]]);
  expect(payloads('request.unavailable')).toMatchObject([{ reason: 'interrupted' }]);
  expect(agent.received.flatMap(({ result }) => result?.outcome.outcome ?? [])).toEqual(['cancelled', 'cancelled']);
});

test('an interruption from inside onProviderExecutionStarted follows the prompt', async () => {
  const { agent, session } = await openWire();
  const onProviderExecutionStarted = () => void interrupt(session, { turnId: 'turn' });
  const turn = runTurn(session, undefined, { turnId: 'turn', onProviderExecutionStarted });
  await tick();
  agent.send(agent.ending('cancelled'));
  expect(agent.received.slice(2).map(({ method }) => method)).toEqual(['session/prompt', 'session/cancel']);
  expect((await turn).completion).toEqual(CANCELED);
});

test('closing cancels the turn first, and its reader still learns how it ended', async () => {
  const { session } = await openScripted(HANGING);
  const { completion } = await runTurn(session, ({ type }) => type === 'content.delta' && session.close());
  expect(completion).toEqual(CANCELED);
});

test('a cancel that the agent ignores leaves the outcome unknown, and the prompt is not sent again', async () => {
  useFakeClock();
  const { agent, session } = await openWire();
  const execution = startTurn(session);
  const turn = readTurn(execution);
  const receipt = interrupt(session, execution).catch((error) => error);
  await vi.advanceTimersByTimeAsync(4999);
  agent.send(chunk('Still here'));
  await tick();
  await vi.advanceTimersByTimeAsync(1);

  const unknown = { outcome: 'unknown', code: 'acp_cancel_uncertain' };
  expect([await turn, await receipt]).toMatchObject([
    { text: 'Still here', completion: undefined, error: unknown },
    unknown,
  ]);
  expect(() => startTurn(session)).toThrow(expect.objectContaining({ code: 'session_unusable' }));
  expect([agent.sent('session/prompt').length, agent.releases, vi.getTimerCount()]).toEqual([1, 1, 0]);
});

test.each([
  ['promptTimeoutMs', { promptTimeoutMs: 60_000 }, () => ({})],
  ['deadlineAt', {}, () => ({ deadlineAt: new Date(Date.now() + 60_000).toISOString() })],
])('%s expires a turn once the agent confirms', async (_what, limits, input) => {
  useFakeClock();
  const { agent, session } = await openWire({ limits });
  const turn = runTurn(session, undefined, input());
  await vi.advanceTimersByTimeAsync(56_000);
  expect(agent.sent('session/cancel')).toEqual([]);
  await vi.advanceTimersByTimeAsync(4000);
  agent.send(agent.ending('cancelled'));
  expect((await turn).completion).toEqual({ ...CANCELED, outcome: 'expired' });
});

test('a turn that is given up before its first pull is never sent', async () => {
  const { agent, session } = await openWire();
  const controller = new AbortController();
  const aborted = startTurn(session, { signal: controller.signal });
  controller.abort();
  await startTurn(session).outputs[Symbol.asyncIterator]().return();
  const interrupted = startTurn(session);
  await expect(interrupt(session, aborted)).rejects.toMatchObject({ code: 'active_turn_mismatch' });
  await interrupt(session, interrupted);
  const late = await runTurn(session, undefined, { deadlineAt: '2020-01-01T00:00:00Z' });

  expect((await readTurn(aborted)).error.name).toBe('AbortError');
  expect((await readTurn(interrupted)).completion).toMatchObject({ outcome: 'canceled', reason: 'not_dispatched' });
  expect(late.completion).toEqual({ outcome: 'expired', reason: 'not_dispatched' });
  expect(agent.sent('session/prompt')).toEqual([]);
});
