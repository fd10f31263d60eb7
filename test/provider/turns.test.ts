import { parseAgentEvent } from 'acp-host/protocol';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { tick } from '../transport/peer';
import { openScripted, readTurn, runTurn, startTurn } from './host';
import { openWire, useFakeClock } from './wire-agent';

const warnings = ({ payloads }) => payloads('runtime.warning').map(({ code }) => code);

test('a turn is sent on the first pull, as it was given, and its events come in order', async () => {
  const { agent, session } = await openScripted((turn) => turn.say(turn.text));
  const parts = [{ type: 'text', text: 'Hello' }];
  const onProviderExecutionStarted = vi.fn();
  const execution = startTurn(session, { parts, onProviderExecutionStarted });
  parts[0].text = 'Changed';
  await tick();
  expect(agent.received.at(-1).method).toBe('session/new');
  expect(onProviderExecutionStarted).not.toHaveBeenCalled();

  const { events, text, completion } = await readTurn(execution);
  expect(events.map((event) => parseAgentEvent(event).type)).toEqual([
    'turn.started',
    'item.started',
    'content.delta',
    'item.completed',
    'turn.completed',
  ]);
  expect([text, completion]).toEqual(['Hello', { outcome: 'completed', reason: 'end_turn' }]);
  expect(onProviderExecutionStarted).toHaveBeenCalledOnce();
});

test('an event has the time to the millisecond, also after the clock is set back', async () => {
  const times = ['2030-12-31T23:59:59.007Z', '2030-12-31T23:59:59.999Z', '2031-01-01T00:00:00.000Z'];
  const { session } = await openScripted((turn) => turn.say('Hello'));
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  for (const time of [...times, '2030-12-31T23:59:59.040Z']) {
    vi.setSystemTime(time);
    const { events } = await runTurn(session);
    expect(new Set(events.map(({ occurredAt }) => occurredAt))).toEqual(new Set([time]));
  }
});

test('if onProviderExecutionStarted throws, nothing is sent and the session goes on', async () => {
  const { session } = await openScripted({ turns: [[{ say: 'First' }], [{ say: 'Second' }]] });
  const { error } = await runTurn(session, undefined, { onProviderExecutionStarted: () => JSON.parse('{') });
  expect(error).toBeInstanceOf(SyntaxError);
  expect((await runTurn(session)).text).toBe('First');
});

test.each(['max_tokens', 'max_turn_requests', 'refusal'])('the stop reason %s completes the turn', async (reason) => {
  const { session } = await openScripted([{ stop: reason }]);
  expect((await runTurn(session)).completion).toEqual({ outcome: 'completed', reason });
});

test('a turn with no output gets a warning, and one with any output does not', async () => {
  const { session } = await openScripted({ turns: [[{ say: '' }], [{ tool: { title: 'Read' } }]] });
  expect([warnings(await runTurn(session)), warnings(await runTurn(session))]).toEqual([['empty_turn'], []]);
});

test('usage is passed on as reported: a missing counter is not zero', async () => {
  const cost = { amount: 0.25, currency: 'USD' };
  const { session } = await openScripted([
    { update: { sessionUpdate: 'usage_update', used: 90, size: 100, cost } },
    { update: { sessionUpdate: 'usage_update', used: 10, size: 100 } },
    { respond: { stopReason: 'end_turn', usage: { inputTokens: 0, outputTokens: 7, thoughtTokens: null } } },
  ]);
  const { payloads, completion } = await runTurn(session);
  expect(payloads('usage.observed')).toEqual([
    { usedTokens: 90, maxTokens: 100, cost },
    { usedTokens: 10, maxTokens: 100 },
  ]);
  expect(completion.usage).toEqual({ inputTokens: 0, outputTokens: 7 });
});

test('each plan replaces the one before, even with nothing', async () => {
  const done = { content: 'Edit', status: 'completed', priority: 'high' };
  const { session } = await openScripted([{ plan: ['Read', 'Edit'] }, { plan: [done] }, { plan: [] }]);
  expect((await runTurn(session)).payloads('turn.plan.updated')).toMatchObject([
    { steps: [{ text: 'Read', status: 'pending' }, { text: 'Edit' }] },
    { steps: [{ text: 'Edit', status: 'completed', priority: 'high' }] },
    { steps: [] },
  ]);
});

test('silence does not end a turn, however long, while its deadline allows', async () => {
  useFakeClock();
  const { agent, session } = await openWire({ limits: { promptTimeoutMs: Number.POSITIVE_INFINITY } });
  const turn = runTurn(session);
  await vi.advanceTimersByTimeAsync(60 * 24 * 3_600_000);
  agent.send(agent.ending());
  expect((await turn).completion).toEqual({ outcome: 'completed', reason: 'end_turn' });
  expect(vi.getTimerCount()).toBe(0);
});

describe('what the standard does not define', () => {
  const askVendor = async (turn) => {
    await turn.notify('_vendor/note', {});
    await turn.say(JSON.stringify(await turn.request('vendor/ask', {}).catch(({ code }) => code)));
  };

  test('a vendor request without an underscore is refused, or gets its handler', async () => {
    const extensions = { 'vendor/ask': { kind: 'request', handle: () => ({ yes: true }) } };
    const [plain, extended] = [await openScripted(askVendor), await openScripted(askVendor, { extensions })];
    expect((await runTurn(plain.session)).text).toBe('-32601');
    expect((await runTurn(extended.session)).text).toBe('{"yes":true}');
  });

  test('an unknown kind of update is one warning, or fatal under the reject policy', async () => {
    const script = [{ update: { sessionUpdate: 'novel' } }, { update: { sessionUpdate: 'novel' } }, { say: 'Hi' }];
    expect(warnings(await runTurn((await openScripted(script)).session))).toEqual(['update_unmapped']);
    const { session } = await openScripted(script, { unknownExtensionPolicy: 'reject' });
    expect((await runTurn(session)).error).toMatchObject({ outcome: 'unknown', code: 'acp_unknown_method' });
  });

  test("another session's text is reported, not shown", async () => {
    const update = { sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Theirs' } };
    const { session } = await openScripted([
      { notify: 'session/update', params: { sessionId: 'other', update } },
      { say: 'Ours' },
    ]);
    const turn = await runTurn(session);
    expect([turn.text, warnings(turn)]).toEqual(['Ours', ['foreign_update']]);
  });
});

describe('images', () => {
  const data = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';
  const source = { type: 'base64', data, mediaType: 'image/png', byteSize: 70, widthPixels: 1, heightPixels: 1 };
  const images = (change = {}, count = 1) => ({
    parts: Array(count).fill({ type: 'image', source: { ...source, ...change } }),
  });
  const SEEING = { initialize: { agentCapabilities: { promptCapabilities: { image: true } } } };

  test('one goes inline to an agent that takes images, and to no other', async () => {
    const { agent, session } = await openScripted(SEEING);
    await runTurn(session, undefined, images());
    expect(agent.received.at(-1).params.prompt).toEqual([{ type: 'image', mimeType: 'image/png', data }]);
    const blind = await openScripted([]);
    expect(() => startTurn(blind.session, images())).toThrow('does not take images');
  });

  test.each([
    ['header says otherwise', images({ mediaType: 'image/jpeg' })],
    ['must be one of', images({ mediaType: 'image/gif' })],
    ['declares 69 bytes', images({ byteSize: 69 })],
    ['declares 2×1 pixels', images({ widthPixels: 2 })],
    ['padded base64', images({ data: ` ${data}` })],
    ['at most 16', images({}, 17)],
    ['limits.maxImageBytes', images({ byteSize: 375_001 })],
    ['limits.maxTotalImageBytes', images({}, 3)],
    ['limits.maxTurnBytes', { parts: [{ type: 'text', text: 'é'.repeat(2 ** 19 + 1) }] }],
  ])('a prompt is refused with "%s"', async (words, input) => {
    const { session } = await openScripted(SEEING, { limits: { maxTotalImageBytes: 200 } });
    expect(() => startTurn(session, input)).toThrow(
      expect.objectContaining({ code: 'input_capability_mismatch', message: expect.stringContaining(words) }),
    );
  });
});
