import { openSession } from 'acp-host';
import { scriptedAgentCommand } from 'acp-host/testing';
import { emptyTranscript, endTurnAsUnknown, reduceTranscript } from 'acp-host/transcript';
import { expect, test } from 'vitest';
import { ask, delta, event, fold, start } from './events.js';

test("a session's turn becomes its reasoning, plan, tool, approval, message and ending", async () => {
  const agent = scriptedAgentCommand([
    { think: 'Hm.' },
    { plan: ['Read'] },
    { plan: [{ content: 'Read', status: 'completed' }] },
    { ask: { title: 'rm -r src', kind: 'execute' } },
    { say: 'Kept ' },
    { say: 'it.' },
  ]);
  await using session = await openSession({ agent, permissions: 'deny' });
  let transcript = emptyTranscript();
  for await (const each of session.prompt('Tidy up')) transcript = reduceTranscript(transcript, each);

  expect(transcript.entries.filter(({ kind }) => kind !== 'warning')).toMatchObject([
    { kind: 'reasoning', text: 'Hm.', status: 'completed' },
    { kind: 'plan', steps: [{ text: 'Read', status: 'completed' }] },
    { kind: 'tool', title: 'rm -r src', status: 'failed', details: { toolKind: 'execute' } },
    { kind: 'approval', status: 'denied', request: { subject: { title: 'rm -r src' } } },
    { kind: 'assistant_message', text: 'Kept it.', status: 'completed' },
    { kind: 'ending', outcome: 'completed', reason: 'end_turn' },
  ]);
  expect(transcript.runningTurn).toBeUndefined();
});

test("a tool keeps its output through snapshots and after its end, and a user's message gets its text", () => {
  const { entries } = fold([
    start('u', 'user_message'),
    delta('u', 'Run it', {}, 'unknown'),
    start('c', 'command_execution'),
    delta('c', 'one ', {}, 'command_output'),
    event('item.completed', { itemId: 'c', itemKind: 'command_execution', status: 'failed', details: { exitCode: 1 } }),
    delta('c', 'two', {}, 'command_output'),
  ]);
  expect(entries).toMatchObject([
    { kind: 'user_message', text: 'Run it' },
    { kind: 'tool', text: 'one two', status: 'failed', details: { exitCode: 1 } },
  ]);
});

const running = event('turn.state_changed', { state: 'running' });
const approved = event('request.resolved', { requestId: 'r', decision: 'approved', optionId: 'yes' });
const withdrawn = event('request.unavailable', { requestId: 'r', reason: 'withdrawn' });

test.each([
  [[event('turn.state_changed', { state: 'waiting_for_request', requestId: 'r' })], { status: 'pending' }],
  [[approved, running], { status: 'approved', optionId: 'yes' }],
  [[running, approved], { status: 'approved', optionId: 'yes' }],
  [[event('request.resolved', { requestId: 'r', decision: 'denied' })], { status: 'denied' }],
  [[withdrawn, approved], { status: 'unavailable', reason: 'withdrawn' }],
  [[running], { status: 'unknown' }],
  [[event('turn.completed', { outcome: 'canceled' })], { status: 'unknown' }],
])('an approval says what became of it (%#)', (events, expected) => {
  expect(fold([ask('r'), ...events]).entries[0]).toMatchObject(expected);
});

test.each([{ turnId: 'next' }, { sessionId: 'resumed' }, {}])(
  'a turn that never ended is unknown once another starts, which may use its item IDs again (%j)',
  (next) => {
    const lost = fold([event('turn.started'), start('a'), delta('a', 'Half'), ask('r')]);
    const { entries } = fold(
      [event('turn.started', {}, next), start('a', undefined, next), delta('a', 'New', next)],
      lost,
    );

    expect(entries).toMatchObject([
      { id: 0, text: 'Half', status: 'unknown' },
      { id: 1, kind: 'approval', status: 'unknown' },
      { id: 2, kind: 'ending', outcome: 'unknown', sessionId: 's', turnId: 't' },
      { id: 3, text: 'New', status: 'in_progress' },
    ]);
    const ended = endTurnAsUnknown(lost);
    expect(ended.entries).toEqual(entries.slice(0, 3));
    expect(endTurnAsUnknown(ended)).toBe(ended);
  },
);

test('text whose item was never seen gets an entry of its own, marked as truncated', () => {
  const { entries } = fold([start('a'), event('turn.completed', { outcome: 'completed' }), delta('a', 'rest')]);
  expect(entries).toMatchObject([{ text: '' }, { kind: 'ending' }, { text: 'rest', truncated: true }]);
});

test('each turn has a plan of its own, and so has each pause between turns', () => {
  const plan = (explanation, turnId) => event('turn.plan.updated', { explanation, steps: [] }, { turnId });
  const end = event('turn.completed', { outcome: 'completed' });
  const { entries } = fold([plan('before'), plan('first', 't'), plan('second', 't'), end, plan('after')]);
  expect(entries.map(({ explanation }) => explanation)).toEqual(['before', 'second', undefined, 'after']);
});

test('warnings are listed, and only the latest usage is kept', () => {
  const usage = (usedTokens) => event('usage.observed', { usedTokens, maxTokens: 9 });
  expect(fold([usage(5), event('runtime.warning', { code: 'c', message: 'm' }), usage(3)])).toMatchObject({
    entries: [{ kind: 'warning', code: 'c', message: 'm' }],
    usage: { usedTokens: 3 },
  });
});

test('events, items and streams of unknown kinds change nothing', () => {
  const before = fold([start('a')]);
  expect(fold([event('new.type'), start('b', 'constructor'), delta('a', 'x', {}, 'new_stream')], before)).toBe(before);
});

test('a transcript of another version is refused', () => {
  expect(() => fold([start('a')], { ...emptyTranscript(), version: 2 })).toThrow('version 1');
});
