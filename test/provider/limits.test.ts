import { readFileSync } from 'node:fs';
import { DEFAULT_ACP_PROVIDER_LIMITS } from 'acp-host/provider';
import { describe, expect, test } from 'vitest';
import { chunk, permission, tick, update } from '../transport/peer';
import { openScripted, readTurn, runTurn, startTurn } from './host';
import { byHand, openWire } from './wire-agent';

const KIB = 1024;
const SMALL = { limits: { maxQueuedBytes: 128 * KIB } };
const QUEUE_FULL = { outcome: 'unknown', code: 'acp_session_queue_full' };
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const tool = (id, bytes, status = 'in_progress') =>
  update({ sessionUpdate: 'tool_call_update', toolCallId: `${id}`, status, rawOutput: 'x'.repeat(bytes) });

async function play(messages, options = SMALL) {
  const { agent, session } = await openWire(options);
  const turn = runTurn(session);
  agent.send(...messages, agent.ending());
  return turn;
}

async function stalled(options) {
  const { agent, session } = await openWire(options);
  const controller = new AbortController();
  const turn = byHand(startTurn(session, { signal: controller.signal }));
  await turn.next();
  return { agent, turn, controller };
}

test('the documented defaults hold, and every limit is documented', () => {
  expect(DEFAULT_ACP_PROVIDER_LIMITS).toMatchObject({
    maxQueuedMessages: 128,
    maxQueuedBytes: 8 * KIB * KIB,
    maxPendingRequests: 16,
    initializationTimeoutMs: 30_000,
    promptTimeoutMs: 1_800_000,
    cancellationTimeoutMs: 5000,
  });
  const page = readFileSync(new URL('../../docs/limits.md', import.meta.url), 'utf8');
  expect(Object.keys(DEFAULT_ACP_PROVIDER_LIMITS).filter((name) => !page.includes(`| \`${name}\``))).toEqual([]);
});

describe('a slow consumer', () => {
  test.each([
    ['entries', { limits: { maxQueuedMessages: 4 } }, 1],
    ['bytes', SMALL, 10 * KIB],
  ])('holds the agent back by %s, and loses nothing', async (_what, options, bytes) => {
    const { agent, turn } = await stalled(options);
    for (const message of [...times(40, (id) => tool(id, bytes, 'completed')), agent.ending()]) agent.send(message);
    await tick();
    expect(agent.streams.stdout.isPaused()).toBe(true);
    const { payloads, completion } = await readTurn(turn.rest);
    expect(payloads('item.completed').map(({ details }) => details.toolCallId)).toEqual(times(40, String));
    expect(completion.outcome).toBe('completed');
  });

  test('gets fewer and longer deltas', async () => {
    const { agent, turn } = await stalled({});
    agent.send(...times(1000, () => chunk('12345')), agent.ending());
    await tick();
    expect((await readTurn(turn.rest)).payloads('content.delta').map(({ delta }) => delta.length)).toEqual([
      4000, 1000,
    ]);
  });

  test('can cancel an endless flood without reading it', async () => {
    let sent = 0;
    const { agent, session } = await openScripted(
      async (turn) => {
        sent = await turn.flood({ text: 'x'.repeat(100) });
      },
      { limits: { maxQueuedMessages: 4 } },
    );
    const execution = startTurn(session);
    const turn = byHand(execution);
    await turn.until('item.started');
    await tick();
    await session.interruption.interruptTurn({ turnId: execution.turnId, reason: 'other' });
    const { text, completion } = await readTurn(turn.rest);
    expect([completion.outcome, text.length, agent.openConnections]).toEqual(['canceled', sent * 100, 1]);
  });

  test('fails closed if the flood outruns the budget after a cancel', async () => {
    const { agent, turn, controller } = await stalled(SMALL);
    controller.abort();
    agent.send(...times(200, () => chunk('x'.repeat(KIB))));
    await tick();
    const { text, error } = await readTurn(turn.rest);
    expect(error).toMatchObject(QUEUE_FULL);
    expect(text.length).toBeGreaterThan(100 * KIB);
  });

  test('gets all that a dead agent wrote before the error', async () => {
    const { agent, turn } = await stalled({ limits: { maxQueuedMessages: 4 } });
    agent.send(...times(30, (id) => tool(id, 1)));
    agent.die();
    await tick();
    const { payloads, error } = await readTurn(turn.rest);
    expect([payloads('item.started').length, error.code]).toEqual([30, 'acp_provider_peer_closed']);
  });
});

describe('the byte budget', () => {
  test.each([
    ['one message larger than itself', [chunk('a'), tool('big', 1000 * KIB), chunk('b'), tool('big', 1, 'completed')]],
    ['thousands of updates that each repeat all the output', times(2000, (index) => tool('one', index))],
    ['thousands of finished tools', times(2000, (id) => tool(id, KIB, 'completed'))],
  ])('has room for %s', async (_what, messages) => {
    expect(await play(messages)).toMatchObject({ completion: { outcome: 'completed' } });
  });

  test.each([
    ['', []],
    [', even after a large message has come and gone', [chunk('x'.repeat(1000 * KIB))]],
  ])('is exceeded by unfinished tools%s', async (_what, before) => {
    const { error } = await play([...before, ...times(30, (id) => tool(id, 10 * KIB))]);
    expect(error).toMatchObject({ ...QUEUE_FULL, message: expect.stringContaining('limits.maxQueuedBytes') });
  });
});

test('waiting requests are limited', async () => {
  const options = { limits: { maxPendingRequests: 2 } };
  expect((await play(times(2, permission), options)).error).toBeUndefined();
  const { error } = await play(times(3, permission), options);
  expect(error).toMatchObject({ ...QUEUE_FULL, message: expect.stringContaining('limits.maxPendingRequests') });
});

test("the transport's limits are set on the driver", async () => {
  const { error } = await play([chunk('x'.repeat(2 * KIB))], { limits: { maxMessageBytes: KIB } });
  expect(error).toMatchObject({ outcome: 'unknown', code: 'acp_message_too_large' });
});
