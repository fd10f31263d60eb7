import { expect, test } from 'vitest';
import * as z from 'zod';
import { open } from './helpers.js';

const output = z.object({ fixed: z.boolean() });
const JSON_SCHEMA = { type: 'object', properties: { fixed: { type: 'boolean' } }, required: ['fixed'] };
const promptsOf = (sent) =>
  sent
    .filter(({ method }) => method === 'session/prompt')
    .map(({ params }) => params.prompt.map(({ text }) => text).join(''));

async function answer(turns: unknown[], options: object = { output }, sessionOptions: object = {}) {
  const script = { turns: turns.map((turn) => (typeof turn === 'string' ? [{ say: turn }] : turn)) };
  const { session, sent } = await open(script, { permissions: 'all', ...sessionOptions });
  const turn = session.prompt('Fix it.', options);
  const types = [];
  for await (const { type } of turn) if (type === 'turn.started' || type === 'turn.completed') types.push(type);
  expect(types).toEqual(['turn.started', 'turn.completed']);
  return { ...(await turn.result), prompts: promptsOf(sent), session };
}

test.each([
  '{"fixed":true}',
  'Done [1].\n```json\n{ "fixed": true }\n```\nSee [2], or `{}`.',
  'It was {"fixed": false} before; it\'s "now" {"fixed": true}.',
  'The index must be in [0, n), so:\n\n{"fixed":true}',
  'The code has `if (x === "{") {`.\r\n\r\n{"fixed":true}',
  'It is {\n\n"first": {"fixed":false},\n\n"second":\n\n{"fixed":false}\n\n, "fixed": true\n\n}',
  'The list [" is open\n```\n{"fixed":true,"note":"a } and ``` inside"}\n```',
])('the value is read from %j', async (message) => {
  expect(await answer([message], { output, outputRetries: 0 })).toMatchObject({
    outcome: 'completed',
    output: { fixed: true },
  });
});

test.each([
  'No JSON here',
  'A draft: {"fixed": true}. Final: {"fixed": "no"}',
  'A draft: {"fixed": true}. Final: {"fixed": false,}',
  'A draft: {"fixed": true}. Final: {fixed: false}',
  '{"steps": [{"fixed": true}], "fixed": fal',
  '['.repeat(1_000_000),
])('no value is taken from answer %#', async (message) => {
  const result = await answer([message], { output, outputRetries: 0 });
  expect(result).toMatchObject({ outcome: 'failed', reason: 'end_turn', error: { code: 'output_invalid' } });
  expect([result.output, result.outputIssues.length]).toEqual([undefined, 1]);
});

test.each([
  ['{"id": 12345678901234567890}', 'too large'],
  ['[-1e999]', 'too large'],
  [`${'['.repeat(129)}${']'.repeat(129)}`, 'deeper than 128'],
])('a value that cannot be handed over as written is refused (%#)', async (message, words) => {
  const { outputIssues } = await answer([message], { output: {}, outputRetries: 0 });
  expect(outputIssues).toEqual([expect.stringContaining(words)]);
});

test('large numbers inside strings, and those with an exponent, are kept', async () => {
  const value = { id: '"\\12345678901234567890 [[', size: 6e23, most: Number.MAX_SAFE_INTEGER };
  expect((await answer([JSON.stringify(value)], { output: {} })).output).toEqual(value);
});

test.each([
  ['```json\n["a"]\n```\n- [ ] See [1] too', z.array(z.string()), ['a']],
  ['```json\n{"a":"x"}\n```\nI replaced `{}` there.', z.object({ a: z.string().optional() }), { a: 'x' }],
  ['```json\n{"name":"app"}\n```\nSo: {"fixed":true}', output, { fixed: true }],
  ['Findings: []', z.array(z.string()), []],
  ['```json\n[5]\n```\n- [ ] Later', z.array(z.string()), undefined],
  ['```json\n["a"]\n```\nNo, it is [].', z.array(z.string()), undefined],
  ['```json\n{"name":"app"}\n```\nSo: {"a":"x"}', z.object({ a: z.string().optional() }), undefined],
  ['[5, 6] as in [1]', z.array(z.int()), undefined],
  ['```json\n{"fixed":false}\n```\nI hoped for {"fixed":true} there.', output, undefined],
])('brackets in a sentence never take the place of the answer in %j', async (message, schema, value) => {
  expect((await answer([message], { output: schema, outputRetries: 0 })).output).toEqual(value);
});

test('only the final message counts, and a scalar or a list works too', async () => {
  const early = [{ say: '{"fixed":true}' }, { tool: { title: 'Test' } }, { say: 'It fails.' }];
  expect((await answer([early], { output, outputRetries: 0 })).outcome).toBe('failed');
  expect((await answer(['I count:\n```json\n42\n```\nBye'], { output: z.int() })).output).toBe(42);
  expect((await answer(['Files: ["a"]'], { output: z.array(z.string()) })).output).toEqual(['a']);
});

const inMessage = (messageId: string, text: string) => ({
  update: { sessionUpdate: 'agent_message_chunk', messageId, content: { type: 'text', text } },
});

test.each([
  [['4', '5'], z.int(), 5],
  [['Let me count.', '5', '\n'], z.int(), 5],
  [['{"fixed":true}', 'Wait, that was wrong.'], output, undefined],
])('the messages %j are not joined', async (texts, schema, value) => {
  const turn = texts.map((text, index) => inMessage(`m${index}`, text));
  expect((await answer([turn], { output: schema, outputRetries: 0 })).output).toEqual(value);
});

test.each([
  ['a tool follows a draft', [{ say: 'I will say {"fixed":true} if it passes.' }, { tool: { title: 'Test' } }], false],
  ['a tool follows an answer', [{ say: 'So:\n```json\n{"fixed":true}\n```\n' }, { tool: { title: 'Done' } }], true],
  ['the message is cut off', [{ say: '{"fixed":true}\nis the form, and' }, { stop: 'max_tokens' }], false],
  ['the work is cut off', [{ say: '{"fixed":true}' }, { stop: 'max_turn_requests' }], false],
])('when %s, the first value counts only if it was final', async (_name, first, fixed) => {
  expect((await answer([first, '{"fixed":false}'])).output).toEqual({ fixed });
});

test("a schema may have annotations, and keywords of the user's own", async () => {
  const schema = { ...JSON_SCHEMA, title: 'Verdict', examples: [{ any: 1 }], default: {}, 'x-owner': 'CI' };
  expect((await answer(['{"fixed":true}'], { output: schema })).output).toEqual({ fixed: true });
});

test.each([[output], [JSON_SCHEMA]])(
  'a wrong answer is explained to the agent, within one turn (%#)',
  async (schema) => {
    const says = (text: string) => [{ say: text }, { respond: { stopReason: 'end_turn', usage: { totalTokens: 5 } } }];
    const result = await answer(
      [says('{"fixed":"yes"}'), says('{"fixed":true}')],
      { output: schema },
      { transcript: true },
    );
    expect(result).toMatchObject({ outcome: 'completed', output: { fixed: true }, usage: { totalTokens: 10 } });
    expect(result.prompts).toEqual([
      expect.stringMatching(/^Fix it\..*"fixed":\{"type":"boolean"/s),
      expect.stringContaining('#/fixed: '),
    ]);
    expect(result.session.transcript.entries.map(({ kind }) => kind).join()).toBe(
      'user_message,assistant_message,assistant_message,ending',
    );
  },
);

test('it asks again twice by default', async () => {
  const { outcome, prompts } = await answer(['Nothing']);
  expect([outcome, prompts.length]).toEqual(['failed', 3]);
});

test.each([
  [
    'a refusal',
    [{ say: '{"fixed":true}' }, { stop: 'refusal' }],
    {},
    { outcome: 'failed', reason: 'refusal', error: { code: 'output_invalid' } },
  ],
  ['a failure', [{ fail: {} }], {}, { outcome: 'failed', error: { code: 'provider_internal_error' } }],
  ['a cancel', [{ stop: 'cancelled' }], {}, { outcome: 'canceled' }],
  [
    'a deadline that is answered as complete',
    [{ hang: 'until-cancel' }, { stop: 'end_turn' }],
    { timeoutMs: 500 },
    { outcome: 'expired', cancelRequested: true },
  ],
])('it never asks again after %s', async (_name, turn, options, expected) => {
  const result = await answer([turn], { output, ...options });
  expect([result, result.prompts.length]).toMatchObject([expected, 1]);
});

test('a second attempt can be approved, canceled or lost like a first', async () => {
  expect((await answer(['No', [{ ask: { title: 'Run' }, approved: [{ say: '{"fixed":true}' }] }]])).output).toEqual({
    fixed: true,
  });

  const { session } = await open({
    turns: [[{ say: 'No' }], [{ say: 'Again' }, { hang: 'until-cancel' }], [{ say: 'No' }], [{ crash: {} }]],
  });
  const turn = session.prompt('Go', { output });
  for await (const { payload } of turn) if (payload.delta === 'Again') await turn.cancel();
  expect((await turn.result).outcome).toBe('canceled');
  await expect(session.prompt('Go', { output }).result).rejects.toMatchObject({ outcome: 'unknown' });
});

test('a passed budget stops the asking', async () => {
  const turn = [{ say: 'No' }, { respond: { stopReason: 'end_turn', usage: { totalTokens: 60 } } }];
  const result = await answer([turn], { output }, { budget: { tokens: 100 } });
  expect([result, result.prompts.length]).toMatchObject([{ outcome: 'failed', budgetExceeded: 'tokens' }, 2]);
});

test.each([
  { type: 'objekt' },
  { properties: { a: 'string' } },
  { required: 'a' },
  { $ref: '#/nowhere' },
  { pattern: '(' },
  { type: 'number', minimum: '5' },
  { type: 'object', additionalProperties: 'false' },
  { type: 'object', properties: ['a'] },
  { $ref: '#/definitions/a', definitions: { a: { type: 'text' } } },
  { name: 'verdict', strict: true, schema: JSON_SCHEMA },
  { fixed: true },
  { type: 'object', require: ['a'] },
  { type: 'object', properties: { a: { type: 'string', minlength: 1 } } },
])('the schema %j is refused before anything is sent', async (schema) => {
  const { session, methods } = await open([]);
  await expect(session.prompt('Go', { output: schema }).result).rejects.toMatchObject({ code: 'invalid_options' });
  expect(methods()).not.toContain('session/prompt');
});
