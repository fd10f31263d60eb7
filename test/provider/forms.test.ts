import { describe, expect, test, vi } from 'vitest';
import { instanceId, openScripted } from './host.js';
import { aborted, INTERNAL, INVALID_PARAMS, later, methodsOf, openPuppet, slowCallback, warningsOf } from './puppet.js';

const formOf = (properties, required = []) => ({ message: 'How?', schema: { type: 'object', properties, required } });
const choices = (count) => Array.from({ length: count }, (_, index) => `value ${index}`);
const list = (rules) => ({ type: 'array', items: { type: 'string', enum: choices(3) }, ...rules });
const flags = (count) => Object.fromEntries(choices(count).map((name) => [name, { type: 'boolean' }]));
const intent = (value) => ({ fieldId: 'acp:form-intent', kind: 'single_select', value });

const CANONICAL = formOf(
  {
    sure: { type: 'boolean', title: 'Sure?' },
    speed: { type: 'string', oneOf: ['slow', 'fast'].map((value) => ({ const: value, title: value.toUpperCase() })) },
    parts: list({ minItems: 1, maxItems: 2 }),
    extras: list(),
  },
  ['sure', 'speed', 'parts'],
);
const ANSWERS = [
  { fieldId: 'acp:field:1', kind: 'boolean', value: false },
  { fieldId: 'acp:field:2', kind: 'single_select', value: 'acp:choice:2' },
  { fieldId: 'acp:field:3', kind: 'multi_select', values: ['acp:choice:3', 'acp:choice:1'] },
];
const BROAD = formOf(
  { note: { type: 'string', maxLength: 2 }, count: { type: 'integer', minimum: 1, maximum: 5, default: 2 } },
  ['note'],
);

describe('a canonical form', () => {
  test('asks for the intent and then the answers, on one native request', async () => {
    const host = { form: vi.fn() };
    const { agent, turn, nextRequest } = await openPuppet({ host });
    const response = turn.form(CANONICAL);
    const first = await nextRequest();
    expect(first.request.fields[0].options.map(({ label }) => label)).toEqual(['Provide answers', 'Decline']);
    expect(await first.answer(intent('provide_answers'))).toEqual({ status: 'delivered' });
    const second = await nextRequest();

    expect(second.request.requestId).not.toBe(first.request.requestId);
    expect(second.request.fields).toMatchObject([
      { kind: 'boolean', label: 'Sure?', required: true },
      { kind: 'single_select', options: [{ label: 'SLOW' }, { label: 'FAST' }] },
      { kind: 'multi_select', required: true, maxSelections: 2 },
      { kind: 'multi_select', required: false, maxSelections: 3 },
    ]);
    await second.answer(...ANSWERS);
    expect(await response).toEqual({
      action: 'accept',
      content: { sure: false, speed: 'fast', parts: ['value 2', 'value 0'] },
    });
    expect(methodsOf(agent)).toEqual(['initialize', 'session/new', 'session/prompt']);
    expect(host.form).not.toHaveBeenCalled();
  });

  test('with no fields is accepted in one stage', async () => {
    const { turn, nextRequest } = await openPuppet();
    const response = turn.form(formOf({}));
    const { request, answer } = await nextRequest();
    await answer(intent('provide_answers'));

    expect(request.fields[0].options[0].label).toBe('Accept');
    expect(await response).toEqual({ action: 'accept', content: {} });
  });

  test('keeps a decline apart from a cancel at either stage', async () => {
    const { turn, nextRequest } = await openPuppet();
    const responses = Promise.all([1, 2, 3].map(() => turn.form(CANONICAL)));
    await (await nextRequest()).answer(intent('decline'));
    await (await nextRequest()).cancel();
    await (await nextRequest()).answer(intent('provide_answers'));
    await (await nextRequest()).cancel();

    expect(await responses).toEqual([{ action: 'decline' }, { action: 'cancel' }, { action: 'cancel' }]);
  });

  test('stays open after answers that do not fit, and is canceled with its turn', async () => {
    const { turn, nextRequest, cancelTurn } = await openPuppet();
    const response = turn.form(CANONICAL);
    await (await nextRequest()).answer(intent('provide_answers'));
    const { answer } = await nextRequest();
    const parts = (...values) => ANSWERS.with(2, { ...ANSWERS[2], values });

    for (const wrong of [
      ANSWERS.slice(1),
      parts(),
      parts('value 0'),
      parts('acp:choice:1', 'acp:choice:2', 'acp:choice:3'),
    ]) {
      await expect(answer(...wrong)).rejects.toMatchObject({ code: 'request_resolution_mismatch' });
    }
    await cancelTurn();
    expect(await response).toEqual({ action: 'cancel' });
    expect(await answer(...ANSWERS)).toMatchObject({ status: 'rejected', requestState: 'unavailable' });
  });
});

test.each([
  ['free text', formOf({ sure: { type: 'boolean' }, note: { type: 'string' } })],
  ['a number', formOf({ count: { type: 'number' } })],
  ['a default', formOf({ sure: { type: 'boolean', default: false } })],
  ['17 fields', formOf(flags(17))],
  ['101 choices', formOf({ pick: { type: 'string', enum: choices(101) } })],
  ['a choice that breaks its own length', formOf({ pick: { type: 'string', enum: ['a', 'bb'], maxLength: 1 } })],
  ['a required list that may be empty', formOf({ parts: list() }, ['parts'])],
  ['a required list of two or more', formOf({ parts: list({ minItems: 2 }) }, ['parts'])],
  ['an optional list that may not be empty', formOf({ parts: list({ minItems: 1 }) })],
])('a form with %s goes whole to host.form, and fails alone without it', async (_what, form) => {
  const hosted = await openPuppet({ host: { form: () => ({ action: 'decline' }) } });
  expect(await hosted.turn.form(form)).toEqual({ action: 'decline' });

  const { turn, endTurn } = await openPuppet();
  await expect(turn.form(form)).rejects.toMatchObject(INVALID_PARAMS);
  const result = await endTurn();
  expect(warningsOf(result)).toContain('acp_form_unsupported');
  expect(result.payloads('request.opened')).toEqual([]);
  expect(result.completion.outcome).toBe('completed');
});

test.each([
  ['a pattern', formOf({ note: { type: 'string', pattern: '^a' } })],
  ['a format', formOf({ note: { type: 'string', format: 'email' } })],
  ['a nested object', formOf({ inner: { type: 'object', properties: {} } })],
  ['an unknown rule', formOf({ count: { type: 'number', multipleOf: 2 } })],
  ['a required field that it lacks', formOf({}, ['ghost'])],
  ['bounds that cross', formOf({ count: { type: 'number', minimum: 2, maximum: 1 } })],
  ['a default outside its choices', formOf({ pick: { type: 'string', enum: ['a'], default: 'b' } })],
  ['one choice twice', formOf({ pick: { type: 'string', enum: ['a', 'a'] } })],
  ['257 fields', formOf(flags(257))],
])('a form with %s never reaches the host', async (_what, form) => {
  const host = { form: vi.fn() };
  const { turn } = await openPuppet({ host });

  await expect(turn.form(form)).rejects.toMatchObject(INVALID_PARAMS);
  expect(host.form).not.toHaveBeenCalled();
});

describe('host.form', () => {
  test.each([{ note: '' }, { note: ' ' }, { note: '😀😀', count: 5 }])('may answer %j', async (content) => {
    const host = { form: vi.fn(() => ({ action: 'accept', content })) };
    const { turn } = await openPuppet({ host });

    expect(await turn.form(BROAD)).toEqual({ action: 'accept', content });
    expect(host.form.mock.calls[0][0]).toMatchObject({
      instanceId,
      scope: { kind: 'session', workingDirectory: '/project' },
      message: 'How?',
      requestedSchema: BROAD.schema,
    });
  });

  test.each([
    {},
    { note: 'abc' },
    { note: 1 },
    { note: '', count: 1.5 },
    { note: '', count: 6 },
    { note: '', extra: 1 },
  ])('may not answer %j', async (content) => {
    const { turn, endTurn } = await openPuppet({ host: { form: () => ({ action: 'accept', content }) } });

    await expect(turn.form(BROAD)).rejects.toMatchObject(INTERNAL);
    expect(warningsOf(await endTurn())).toContain('form_answer_invalid');
  });

  test('keeps what it throws from the agent', async () => {
    const { turn } = await openPuppet({ host: { form: () => Promise.reject(new Error('password=hunter2')) } });
    await expect(turn.form(BROAD)).rejects.toMatchObject({ ...INTERNAL, message: 'Internal error' });
  });

  test.each([
    ['is canceled', ({ cancelTurn }) => cancelTurn()],
    ['ends', ({ endTurn }) => endTurn()],
    ['is closed', ({ session }) => session.close()],
  ])('is told to stop, and the agent gets a cancel, when the turn %s', async (_how, stop) => {
    const form = slowCallback();
    const puppet = await openPuppet({ host: { form } });
    const response = puppet.turn.form(BROAD);
    const { signal } = await form.called;
    await stop(puppet);

    expect(signal.aborted).toBe(true);
    expect(await response).toEqual({ action: 'cancel' });
  });

  test('has a signal that lasts until the turn ends, even once it has answered', async () => {
    const form = vi.fn(() => ({ action: 'decline' }));
    const { turn, endTurn } = await openPuppet({ host: { form } });
    await turn.form(BROAD);
    const [{ signal }] = form.mock.calls[0];

    expect(signal.aborted).toBe(false);
    await endTurn();
    expect(signal.aborted).toBe(true);
  });

  test('is told to stop when the agent withdraws the form, and keeps its place until it does', async () => {
    const [form, withdraw] = [slowCallback(), new AbortController()];
    const { turn } = await openPuppet({ host: { form }, limits: { maxPendingRequests: 1 } });
    const response = turn.form(BROAD, { signal: withdraw.signal });
    const { signal } = await form.called;
    withdraw.abort();

    await expect(response).rejects.toMatchObject({ code: -32800 });
    await aborted(signal);
    await expect(turn.form(BROAD)).rejects.toThrow('Too many');
  });

  test("gets every form under forms: 'host', and they are declined without it", async () => {
    const hosted = await openPuppet({ forms: 'host', host: { form: () => ({ action: 'cancel' }) } });
    const { turn, endTurn } = await openPuppet({ forms: 'host' });

    expect(await hosted.turn.form(CANONICAL)).toEqual({ action: 'cancel' });
    expect(await turn.form(CANONICAL)).toEqual({ action: 'decline' });
    expect(warningsOf(await endTurn())).toContain('form_declined');
  });
});

describe('outside a turn', () => {
  const ask = (call, scope) =>
    call.request('elicitation/create', { mode: 'form', message: 'How?', requestedSchema: CANONICAL.schema, ...scope });

  test('a form needs the ID of a control request that is still open', async () => {
    const form = vi.fn(() => ({ action: 'decline' }));
    const [opening, during] = [later(), later()];
    const open = async (call) => {
      opening.resolve(call);
      during.resolve(
        await Promise.allSettled([call.id, call.id + 1, String(call.id)].map((requestId) => ask(call, { requestId }))),
      );
    };
    await openScripted({ handlers: { 'session/new': open } }, { host: { form } });
    const call = await opening.promise;

    expect(await during.promise).toMatchObject([
      { value: { action: 'decline' } },
      { reason: INVALID_PARAMS },
      { reason: INVALID_PARAMS },
    ]);
    await expect(ask(call, { requestId: call.id })).rejects.toMatchObject(INVALID_PARAMS);
    expect(form.mock.calls).toMatchObject([[{ scope: { kind: 'session' }, signal: { aborted: true } }]]);
  });

  test("a prompt's ID, another session and an idle session give no authority", async () => {
    const form = vi.fn();
    const { turn, endTurn } = await openPuppet({ host: { form } });

    await expect(ask(turn, { requestId: turn.id })).rejects.toMatchObject(INVALID_PARAMS);
    await expect(ask(turn, { sessionId: 'other' })).rejects.toMatchObject(INVALID_PARAMS);
    await endTurn();
    await expect(turn.form(BROAD)).rejects.toMatchObject(INVALID_PARAMS);
    expect(form).not.toHaveBeenCalled();
  });
});
