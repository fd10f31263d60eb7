import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { AgentOutcomeUnknownError } from 'acp-host';
import { parseAgentEvent } from 'acp-host/protocol';
import { scriptedAgentCommand } from 'acp-host/testing';
import { expect, test } from 'vitest';
import { ONE_PIXEL_PNG, open } from './helpers.js';

const HANG = [{ say: 'Working' }, { hang: 'until-cancel' }];
const all = { permissions: 'all' };

test('result sums up a turn that nobody iterates over', async () => {
  const { session } = await open(
    [
      { think: 'Hm.' },
      { say: 'First ' },
      { say: 'message.' },
      { tool: { title: 'Edit', diff: { path: 'b/new.txt', newText: 'x' } } },
      { tool: { title: 'Edit', kind: 'edit', locations: ['a.txt', '/elsewhere/c.txt'] } },
      { tool: { title: 'Edit', diff: { path: 'failed.txt', newText: 'x' }, status: 'failed' } },
      { tool: { title: 'Read', kind: 'read', locations: ['read.txt'] } },
      { say: 'Second.' },
      { respond: { stopReason: 'end_turn', usage: { inputTokens: 3 } } },
    ],
    all,
  );
  expect(await session.prompt('Go').result).toEqual({
    outcome: 'completed',
    durationMs: expect.any(Number),
    reason: 'end_turn',
    usage: { inputTokens: 3 },
    text: 'First message.\n\nSecond.',
    reportedEdits: ['/elsewhere/c.txt', 'a.txt', 'b/new.txt'],
    denials: [],
    warnings: [],
    truncated: false,
  });
});

test('events can be read once, even if result was taken just before', async () => {
  const { session } = await open([{ say: 'Hi' }]);
  const turn = session.prompt('Go');
  const { result } = turn;
  const types = [];
  for await (const event of turn) types.push(parseAgentEvent(event).type);

  expect(types).toEqual([
    'turn.started',
    'runtime.warning',
    'item.started',
    'content.delta',
    'item.completed',
    'turn.completed',
  ]);
  expect(await result).toMatchObject({ text: 'Hi', warnings: [{ code: 'policy_may_not_hold' }] });
  expect(() => turn[Symbol.asyncIterator]()).toThrow(expect.objectContaining({ code: 'events_consumed' }));
});

test('prompt sends at once, and refuses a second turn until the first is over', async () => {
  const { session, methods } = await open({ turns: [HANG, [{ say: 'Next' }]] });
  const turn = session.prompt('Go');
  await expect.poll(methods).toContain('session/prompt');
  expect(() => session.prompt('Again')).toThrow(expect.objectContaining({ code: 'turn_in_progress' }));

  await turn.cancel();
  expect((await session.prompt('Again').result).text).toBe('Next');
  expect(await turn.result).toMatchObject({ outcome: 'canceled', cancelRequested: true });
});

test('every way to stop a turn gives a result and leaves the session usable', async () => {
  const { session } = await open(HANG, all);
  const broken = session.prompt('Go');
  for await (const event of broken) if (event.type === 'content.delta') break;
  expect(await broken.result).toMatchObject({ outcome: 'canceled', text: 'Working' });

  const inside = session.prompt('Go');
  for await (const event of inside) if (event.type === 'content.delta') await inside.cancel();
  expect((await inside.result).outcome).toBe('canceled');

  const controller = new AbortController();
  const aborted = session.prompt('Go', { signal: controller.signal });
  for await (const event of aborted) if (event.type === 'content.delta') controller.abort();
  expect((await aborted.result).outcome).toBe('canceled');

  expect((await session.prompt('Go', { timeoutMs: 20 }).result).outcome).toBe('expired');
});

test('a turn canceled before it starts is never sent', async () => {
  const { session, methods } = await open(HANG);
  const result = await session.prompt('Go', { signal: AbortSignal.abort() }).result;
  expect(result).toMatchObject({ outcome: 'canceled', reason: 'not_dispatched' });
  expect(methods()).not.toContain('session/prompt');
});

test('a failure resolves, and a crash rejects after delivering what came', async () => {
  const { session } = await open({
    turns: [[{ fail: { code: -32603 } }], [{ say: 'Half' }, { crash: { exitCode: 7 } }]],
  });
  expect(await session.prompt('Go').result).toMatchObject({ outcome: 'failed', error: { category: 'provider' } });

  const turn = session.prompt('Go');
  const seen = [];
  const reading = (async () => {
    for await (const { payload } of turn) seen.push(payload.delta);
  })();
  await expect(reading).rejects.toBeInstanceOf(AgentOutcomeUnknownError);
  await expect(turn.result).rejects.toMatchObject({ exitStatus: { exitCode: 7 } });
  expect(seen).toContain('Half');
  await expect(session.prompt('Go').result).rejects.toMatchObject({ code: 'session_unusable' });
});

test('closing cancels the turn, whose result can still be had', async () => {
  const { session, methods } = await open(HANG);
  const turn = session.prompt('Go');
  await expect.poll(methods).toContain('session/prompt');
  await session[Symbol.asyncDispose]();

  expect(await turn.result).toMatchObject({ outcome: 'canceled', text: 'Working' });
  await expect(session.prompt('Go').result).rejects.toMatchObject({ code: 'session_closed' });
});

test("the session's signal cancels the turn and closes the session", async () => {
  const controller = new AbortController();
  const { session } = await open(HANG, { signal: controller.signal });
  const turn = session.prompt('Go');
  for await (const event of turn) if (event.type === 'content.delta') controller.abort();
  expect((await turn.result).outcome).toBe('canceled');
  await expect.poll(() => session.listSettings().catch(({ code }) => code)).toBe('session_closed');
});

test('a turn that nobody looks at neither rejects unhandled nor keeps the process alive', async () => {
  const program = `import { openSession } from 'acp-host';
    const session = await openSession({ agent: ${JSON.stringify(scriptedAgentCommand([{ crash: {} }]))} });
    session.prompt('Go');
    await session.watchActivity()[Symbol.asyncIterator]().next().catch(() => {});
    await session.close();
    console.log('closed');`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program]);
  expect(stdout).toBe('closed\n');
});

test('text past its limit is cut, and says so', async () => {
  const { session } = await open([{ flood: { chunks: 90, text: 'x'.repeat(50_000) } }]);
  const { text, truncated } = await session.prompt('Go').result;
  expect([text.length, truncated]).toEqual([4 * 2 ** 20, true]);
});

test('no number of warnings hides that a turn was empty', async () => {
  const { session } = await open(Array(1000).fill({ form: { message: '?', schema: { type: 'object' } } }));
  const { warnings, truncated } = await session.prompt('Go').result;
  expect([warnings.length, warnings.at(-1).code, truncated]).toEqual([1000, 'empty_turn', true]);
});

test('a default timeout that is no duration is refused', async () => {
  await expect(open([], { limits: { promptTimeoutMs: Number.NaN } })).rejects.toThrow('limits.promptTimeoutMs');
});

test('images go as bytes, up to the size of a real screenshot', async () => {
  const { session, sent } = await open({
    initialize: { agentCapabilities: { promptCapabilities: { image: true } } },
    turns: [[{ say: 'Seen' }]],
  });
  const screenshot = Buffer.concat([ONE_PIXEL_PNG, Buffer.alloc(3 * 2 ** 20)]);
  await session.prompt('Look', { images: [screenshot] }).result;

  const [text, image] = sent.at(-1).params.prompt;
  expect([text.text, image.mimeType, image.data === screenshot.toString('base64')]).toEqual([
    'Look',
    'image/png',
    true,
  ]);
  expect(() => session.prompt('Look', { images: [Buffer.from('text')] })).toThrow('images.0 is not a PNG');
  expect(() => session.prompt(' ')).toThrow('It is empty');
});

test('a form goes to host.form, and is declined with a warning without one', async () => {
  const script = [
    { form: { message: 'Which?', schema: { type: 'object', properties: { fast: { type: 'boolean' } } } } },
  ];
  const answering = await open(script, { host: { form: () => ({ action: 'accept', content: { fast: true } }) } });
  await answering.session.prompt('Go').result;
  expect(answering.sent.at(-1).result).toEqual({ action: 'accept', content: { fast: true } });

  const declining = await open(script, all);
  expect((await declining.session.prompt('Go').result).warnings[0].code).toBe('form_declined');
  expect(declining.sent.at(-1).result).toEqual({ action: 'decline' });
});

test('the session is free as soon as a loop hears that its prompt could not be sent', async () => {
  const { session } = await open([{ say: 'Next' }]);
  const events = session.prompt('Go', { attachments: ['missing'] })[Symbol.asyncIterator]();
  const again = await events.next().then(undefined, () => session.prompt('Again').result);
  expect(again).toMatchObject({ text: 'Next' });
});
