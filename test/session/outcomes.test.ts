import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import { defineAgent } from 'acp-host/agents';
import { createChatHandler } from 'acp-host/ai-sdk';
import { expect, onTestFinished, test } from 'vitest';
import { agentFlags, machine } from '../cli/command.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { agentFrom, open } from './helpers.js';
import { chunk, ending, openWire, response, wireAgent } from './wire-agent.js';

const KEY = 'sk-dummy-0123456789';
const failure = (id, error) => ({ jsonrpc: '2.0', id, error });
const saying = (...texts: string[]) => ({ 'session/prompt': ({ id }) => [...texts.map(chunk), ending(id)] });

test.each(['expired', 'canceled'])('an end_turn after we asked the agent to stop is %s', async (outcome) => {
  let promptId: unknown;
  const { session } = await openWire({
    'session/prompt': ({ id }) => {
      promptId = id;
      return [chunk('Half')];
    },
    'session/cancel': () => [ending(promptId)],
  });
  const turn = session.prompt('Go', outcome === 'expired' ? { timeoutMs: 300 } : {});
  for await (const { type } of turn) if (type === 'content.delta' && outcome === 'canceled') break;
  expect(await turn.result).toMatchObject({ outcome, reason: 'end_turn', cancelRequested: true, text: 'Half' });
});

test.each([
  ['failed', []],
  ['completed', ['Answer']],
])("pi's turn is %s if its last retry gives %j", async (outcome, answer) => {
  const notes = ['Retrying (attempt 3/3, waiting 8s)...', ...answer, 'Retry finished, resuming.'];
  const { session } = await openWire(saying(...notes), { like: 'pi' });
  expect(await session.prompt('Go').result).toMatchObject({ outcome, text: answer.join('') });
});

test('an answer that only repeats the prompt is empty', async () => {
  const { session } = await openWire(saying('Fix the ', 'bug in the date parser\n'));
  const codes = async (text) => (await session.prompt(text).result).warnings.map(({ code }) => code);
  expect(await codes('Fix the bug in the date parser')).toContain('empty_turn');
  expect(await codes('Fix the bug in the date pars')).not.toContain('empty_turn');
  expect(await codes('Fix the bug in the date parser now')).not.toContain('empty_turn');
});

test.for(['Hi', 'Good morning!', '你好'])('%s may be answered in kind', async (greeting) => {
  const { session } = await openWire(saying(greeting));
  expect((await session.prompt(greeting).result).warnings.map(({ code }) => code)).not.toContain('empty_turn');
});

const quoting = (method: string) =>
  agentFrom((name) => {
    console.error(process.env.MY_KEY);
    const fail = (call) =>
      call.fail({ code: -32603, message: 'Internal error', data: { details: `Bad key ${process.env.MY_KEY}` } });
    return name === 'session/prompt' ? { turns: [fail] } : { handlers: { [name]: fail } };
  }, method);

test("a failed result and a failed opening have the agent's reason, with our key masked", async () => {
  const options = { env: { MY_KEY: KEY } };
  const detail = 'Internal error: Bad key ***';
  const { session } = await open(quoting('session/prompt'), options);
  expect(await session.prompt('Go').result).toMatchObject({ outcome: 'failed', detail });
  for (const method of ['initialize', 'session/new'])
    await expect(open(quoting(method), options)).rejects.toMatchObject({ detail });
});

test.each(['session/prompt', 'session/new'])('a run that fails in %s shows the masked reason', async (method) => {
  const args = ['run', ...agentFlags(quoting(method)), '--env', 'MY_KEY', 'Go'];
  const { status, stderr } = await machine({ MY_KEY: KEY }).run(args);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining('Bad key ***') });
  expect(stderr).not.toContain(KEY);
});

test("a refusal's reason is masked before it is cut", async () => {
  const _meta = { 'vendor/requestId': 'r1', 'vendor/errorMessage': `${'x'.repeat(1990)}${KEY}${'y'.repeat(99)}` };
  const { session } = await openWire(
    { 'session/prompt': ({ id }) => [response(id, { stopReason: 'refusal', _meta })] },
    { mcpServers: [{ name: 'm', command: '/bin/true', args: [], env: [{ name: 'TOKEN', value: KEY }] }] },
  );
  expect((await session.prompt('Go').result).detail).toBe(`${'x'.repeat(1990)}***${'y'.repeat(7)}…`);
});

const using = (...usages: object[]) => ({
  'session/prompt': ({ id }) => [chunk('Done'), response(id, { stopReason: 'end_turn', usage: usages.shift() })],
});

test('a budget counts thinking that the total leaves out, and counts it once', async () => {
  const exceeded = async (totalTokens, tokens) => {
    const usage = { inputTokens: 10, outputTokens: 10, thoughtTokens: 5000, totalTokens };
    const { session } = await openWire(using(usage), { budget: { tokens } });
    return (await session.prompt('Go').result).budgetExceeded;
  };
  expect(await exceeded(20, 1000)).toBe('tokens');
  expect(await exceeded(5020, 5020)).toBeUndefined();
});

test("a span has its turn's own tokens, and no agent's name as its provider", async () => {
  const exporter = new InMemorySpanExporter();
  const tracer = new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer('test');
  const totals = [1, 3].map((n) => ({ inputTokens: 100 * n, outputTokens: 10 * n, thoughtTokens: n }));
  const like = defineAgent({ name: 'totals', command: 'totals', usageScope: 'session' });
  const { session } = await openWire(using(...totals), { like, tracer });
  for (const text of ['One', 'Two']) await session.prompt(text).result;
  const { attributes } = exporter.getFinishedSpans()[1];
  expect(attributes).toMatchObject({ 'gen_ai.usage.input_tokens': 200, 'gen_ai.usage.output_tokens': 22 });
  expect(attributes['gen_ai.provider.name']).toBeUndefined();
});

test('a draft-07 schema ignores what stands beside $ref', async () => {
  const { session } = await openWire(saying('{"n":5}'));
  const output = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    definitions: { n: { type: 'number' } },
    properties: { n: { $ref: '#/definitions/n', maximum: 1 } },
  };
  expect(await session.prompt('Go', { output }).result).toMatchObject({ output: { n: 5 } });
});

test('a web chat that never had any output starts afresh, and one that had is never replaced', async () => {
  let prompts = 0;
  const { connect } = wireAgent({
    initialize: ({ id }) => [response(id, { protocolVersion: 1, agentCapabilities: { loadSession: true } })],
    'session/load': ({ id }) => [failure(id, { code: -32002, message: 'Not found' })],
    'session/prompt': ({ id }) =>
      prompts++ === 0 ? [failure(id, { code: -32000, message: 'Sign in' })] : [chunk('Hello'), ending(id)],
  });
  const [store, cwd] = [new Map(), temporaryFolder()];
  async function send(id: string) {
    const session = () => ({ agent: { connect }, cwd });
    const handler = createChatHandler({ authorize: () => 'user', session, store, onError() {} });
    onTestFinished(() => handler.close());
    const body = JSON.stringify({
      id: 'chat',
      messages: [{ id, role: 'user', parts: [{ type: 'text', text: 'Hi' }] }],
    });
    const headers = { 'content-type': 'application/json' };
    return (await handler.fetch(new Request('http://localhost/chat', { method: 'POST', body, headers }))).text();
  }
  const refused = await send('a');
  expect(refused).toContain('authentication_required');
  expect(refused + JSON.stringify([...store])).not.toContain('Sign in');
  expect(await send('b')).toMatch(/chat_started_afresh.*Hello/s);
  expect(await send('c')).toContain('acp_session_resume_failed');
});

test('a named session whose only prompt was refused starts afresh', async () => {
  const agent = agentFrom(() => ({
    initialize: { agentCapabilities: { loadSession: true } },
    handlers: { 'session/load': (call) => call.fail({ code: -32002 }) },
    turns: [process.env.SIGNED_IN ? [{ say: 'Hello' }] : (call) => call.fail({ code: -32000 })],
  }));
  const { run } = machine();
  const args = ['run', '--session', 'work', ...agentFlags(agent), 'Hi'];
  expect((await run(args)).status).toBe(3);
  expect(await run([...args, '--env', 'SIGNED_IN=yes'])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('starts afresh'),
  });
});

test('a list of exactly 100 conversations is said to be possibly cut', async () => {
  const agent = agentFrom(() => ({
    initialize: { agentCapabilities: { sessionCapabilities: { list: {} } } },
    handlers: {
      'session/list': () => ({
        sessions: Array.from({ length: 100 }, (_, n) => ({ sessionId: `s${n}`, cwd: process.cwd() })),
      }),
    },
  }));
  expect((await machine().run(['history', 'list', ...agentFlags(agent)])).stderr).toContain('may be cut');
});
