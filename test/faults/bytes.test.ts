import { parseAgentEvent } from 'acp-host/protocol';
import { AgentOutcomeUnknownError } from 'acp-host/runtime';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decide, readTurn, startTurn } from '../provider/host';
import { openWireUnowned, wireAgent } from '../provider/wire-agent';
import { chunk, frame, permission, tick, update } from '../transport/peer';

const PROMPT_ID = 2;
const MESSAGES = [
  update({ sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: 'Größe 🤔' } }),
  chunk('こんにちは、'),
  chunk('a "quoted"\nline \\ 🌍'),
  update({ sessionUpdate: 'plan', entries: [{ content: 'Édit', priority: 'high', status: 'pending' }] }),
  update({
    sessionUpdate: 'tool_call',
    toolCallId: 'edit',
    title: 'Edit',
    kind: 'edit',
    locations: [{ path: '/project/ü.txt', line: 1 }],
    content: [
      { type: 'diff', path: '/project/ü.txt', oldText: 'a', newText: 'ß' },
      { type: 'content', content: { type: 'resource', resource: { uri: 'file:///a', text: 'a' } } },
      { type: 'terminal', terminalId: 't' },
    ],
  }),
  update({
    sessionUpdate: 'tool_call_update',
    toolCallId: 'edit',
    status: 'completed',
    _meta: { terminal_output: { data: 'done\n' }, terminal_exit: { exit_code: 0 } },
  }),
  update({ sessionUpdate: 'agent_message_chunk', content: { type: 'image', mimeType: 'image/png', data: 'AAAA' } }),
  update({ sessionUpdate: 'usage_update', used: 1, size: 2, cost: { amount: 0.5, currency: 'EUR' } }),
  update({ sessionUpdate: 'available_commands_update', availableCommands: [{ name: 'a', description: 'b' }] }),
  { id: PROMPT_ID, result: { stopReason: 'end_turn', usage: { inputTokens: 1 } } },
];
const WITH_REQUESTS = [permission(7), { method: '$/cancel_request', params: { requestId: 7 } }, ...MESSAGES];
const bytesOf = (messages) => Buffer.from(messages.map(frame).join(''));

/** Plays the pieces as one turn, after which the agent dies: a turn that is still open then would be a hang. */
async function play(pieces, options = {}, pauseEvery = Number.POSITIVE_INFINITY) {
  const agent = wireAgent();
  const { instance, session } = await openWireUnowned(options, agent);
  const reading = readTurn(startTurn(session), ({ type, payload }, execution) =>
    type === 'request.opened' ? decide(execution, payload.request, 'denied') : undefined,
  );
  for (const [index, piece] of pieces.entries()) {
    agent.write(piece);
    if (index % pauseEvery === 0) await tick();
  }
  agent.die();
  const turn = await reading;
  await instance.dispose();
  expect(agent.releases).toBe(1);
  return turn;
}

/** Unread deltas may merge, so they are compared merged. */
function transcriptOf({ events }) {
  const transcript = [];
  for (const { type, payload } of events) {
    const last = transcript.at(-1);
    if (type === 'content.delta' && last.type === type && last.itemId === payload.itemId) last.delta += payload.delta;
    else transcript.push({ type, ...payload });
  }
  return transcript;
}

function expectTruthfulEnding({ events, error, completion }) {
  for (const event of events) parseAgentEvent(event);
  if (completion) return expect(error).toBeUndefined();
  expect(error).toBeInstanceOf(AgentOutcomeUnknownError);
  expect(error.code).toMatch(/^acp_(malformed_message|unknown_method|provider_peer_closed)$/);
}

test('any split of the bytes gives the same events', async () => {
  const bytes = bytesOf(MESSAGES);
  const whole = await play([bytes]);
  expect(whole.completion.outcome).toBe('completed');
  expect(whole.text).toBe('こんにちは、a "quoted"\nline \\ 🌍');
  expect(transcriptOf(await play([...bytes].map((byte) => Buffer.of(byte))))).toEqual(transcriptOf(whole));

  const cuts = fc.array(fc.nat(bytes.length), { maxLength: 60, size: 'max' });
  const property = fc.asyncProperty(cuts, fc.integer({ min: 1, max: 9 }), fc.boolean(), async (at, pause, tight) => {
    const edges = [0, ...at.sort((one, other) => one - other), bytes.length];
    const pieces = edges.slice(1).map((end, index) => bytes.subarray(edges[index], end));
    const turn = await play(pieces, { limits: { maxQueuedMessages: tight ? 4 : 128 } }, pause);
    expect(transcriptOf(turn)).toEqual(transcriptOf(whole));
  });
  await fc.assert(property, { seed: 1, numRuns: 80 });
});

const parsings = fc.constantFrom('strict', 'lenient');

test('damaged bytes never crash or hang the host', async () => {
  const bytes = bytesOf(WITH_REQUESTS);
  const damage = fc.tuple(fc.nat(bytes.length), fc.nat(20), fc.uint8Array({ maxLength: 4 }));
  const property = fc.asyncProperty(damage, parsings, async ([at, removed, inserted], parsing) => {
    expectTruthfulEnding(await play([bytes.subarray(0, at), inserted, bytes.subarray(at + removed)], { parsing }));
  });
  await fc.assert(property, { seed: 1, numRuns: 80 });
});

function pathsIn(value) {
  if (typeof value !== 'object') return [];
  return Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((path) => [key, ...path])]);
}

test('any field, replaced by any value, gives well-formed events or fails closed', async () => {
  const paths = pathsIn(WITH_REQUESTS).filter((path) => path.length > 1);
  const values = fc.oneof(fc.constantFrom(undefined, null, '', -1, [], {}, [null]), fc.jsonValue({ maxDepth: 2 }));
  const property = fc.asyncProperty(fc.constantFrom(...paths), values, parsings, async (path, value, parsing) => {
    const messages = structuredClone(WITH_REQUESTS);
    path.slice(0, -1).reduce((owner, key) => owner[key], messages)[path.at(-1)] = value;
    expectTruthfulEnding(await play([bytesOf(messages)], { parsing }));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
