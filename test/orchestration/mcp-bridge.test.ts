import { EventEmitter, once } from 'node:events';
import { request } from 'node:http';
import { createConnection } from 'node:net';
import { text } from 'node:stream/consumers';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startDelegationMcpBridge } from 'acp-host/orchestration/mcp';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

const globals = { Request, Response, fetch };
const inputSchema = { type: 'object', properties: { word: { type: 'string' } } };
const aborted = (signal) => signal.aborted || once(signal, 'abort');

function createBinding() {
  const calls = new EventEmitter();
  const behaviours = {
    echo: (call) => ({ kind: 'success', value: call.arguments }),
    refuse: () => ({ kind: 'error', error: { code: 'no_such_task', message: 'No such task.' } }),
    explode: () => Promise.reject(new Error('password=hunter2')),
    wait: async ({ signal }) => ({ kind: 'success', value: await aborted(signal) }),
    stall: () => new Promise(() => {}),
  };
  return {
    bindingId: 'binding',
    tools: Object.keys(behaviours).map((name) => ({ name, description: `Does ${name}.`, inputSchema })),
    instructions: { placement: 'tool_context', text: 'Be brief.' },
    invoke: vi.fn(async (call) => {
      calls.emit('call', call);
      return behaviours[call.toolName](call);
    }),
    release: vi.fn(),
    nextCall: async () => (await once(calls, 'call'))[0],
  };
}

async function start(options = {}) {
  const binding = createBinding();
  const bridge = await startDelegationMcpBridge({ binding, shutdownTimeoutMs: 20, ...options });
  onTestFinished(bridge.release);
  return { binding, ...bridge };
}

async function connect({ url, headers }, mode = 'legacy') {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  onTestFinished(() => client.close());
  return client;
}

async function post({ url, headers }, message, extraHeaders = {}) {
  const usual = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const sent = request(url, { method: 'POST', agent: false, headers: { ...usual, ...headers, ...extraHeaders } });
  sent.end(typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', id: 1, ...message }));
  const [response] = await once(sent, 'response');
  return { status: response.statusCode, body: await text(response) };
}

const callOf = (name) => ({ method: 'tools/call', params: { name, arguments: { word: 'hi' } } });
const errorOf = (result) => result.isError && JSON.parse(result.content[0].text).error;

describe.each([
  ['2025', 'legacy'],
  ['2026', { pin: '2026-07-28' }],
])('an MCP client of %s', (_era, mode) => {
  test('lists the tools with the instructions, and calls one', async () => {
    const { server } = await start();
    const client = await connect(server, mode);
    const { tools } = await client.listTools();

    expect(client.getInstructions()).toBe('Be brief.');
    expect(tools[0]).toEqual({ name: 'echo', description: 'Does echo.\n\nBe brief.', inputSchema });
    expect(await client.callTool(callOf('echo').params)).toMatchObject({ content: [{ text: '{"word":"hi"}' }] });
    expect({ Request, Response, fetch }).toEqual(globals);
  });

  test('cancels its own call, and not that of another client with the same request ID', async () => {
    const { server, binding } = await start();
    const [mine, other] = [await connect(server, mode), await connect(server, mode)];
    const cancel = new AbortController();
    other.callTool({ name: 'wait' }).catch(() => {});
    const otherCall = await binding.nextCall();
    mine.callTool({ name: 'wait' }, { signal: cancel.signal }).catch(() => {});
    const myCall = await binding.nextCall();
    cancel.abort();

    await aborted(myCall.signal);
    expect(otherCall.signal.aborted).toBe(false);
    await other.close();
    await aborted(otherCall.signal);
  });
});

test.each(['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'])('revision %s is served', async (revision) => {
  const { server } = await start();
  const params = { protocolVersion: revision, capabilities: {}, clientInfo: { name: 'old', version: '1' } };

  expect((await post(server, { method: 'initialize', params })).body).toContain(`"protocolVersion":"${revision}"`);
  expect((await post(server, callOf('echo'), { 'mcp-protocol-version': revision })).body).toContain('hi');
});

test('the model reads an error that the binding returns, but not one that it throws', async () => {
  const client = await connect((await start()).server);

  expect(errorOf(await client.callTool({ name: 'refuse' }))).toEqual({
    code: 'no_such_task',
    message: 'No such task.',
  });
  expect(errorOf(await client.callTool({ name: 'explode' }))).toEqual({
    code: 'tool_failed',
    message: 'The tool failed inside the host.',
  });
  await expect(client.callTool({ name: 'other' })).rejects.toThrow('no tool named "other"');
});

test.each([
  ['a wrong token', 401, { Authorization: 'Bearer wrong' }],
  ['a foreign Origin', 403, { origin: 'https://site.example' }],
  ['the Origin of another local port', 403, { origin: 'http://127.0.0.1:1' }],
  ['a foreign Host', 403, { host: 'site.example' }],
  ['a body that is declared too large', 413, { 'content-length': String(2 ** 21 + 1) }],
])('%s is refused', async (_what, status, headers) => {
  const { server, binding } = await start();
  expect((await post(server, callOf('echo'), headers)).status).toBe(status);
  expect(binding.invoke).not.toHaveBeenCalled();
});

test('a missing token, broken JSON and an undeclared large body are refused, and the bridge goes on', async () => {
  const { server } = await start();

  expect((await post({ url: server.url }, callOf('echo'))).status).toBe(401);
  expect((await post(server, '{')).status).toBe(400);
  expect((await post(server, ' '.repeat(2 ** 21 + 1), { 'transfer-encoding': 'chunked' })).status).toBe(413);
  expect((await post(server, callOf('echo'))).status).toBe(200);
});

test('calls time out, and sixteen that never end leave no room for another', async () => {
  const { server, binding } = await start({ requestTimeoutMs: 10 });
  const client = await connect(server);
  const results = await Promise.all(Array.from({ length: 16 }, () => client.callTool({ name: 'stall' })));

  expect(results.map((result) => errorOf(result).code)).toEqual(Array(16).fill('tool_timeout'));
  expect(binding.invoke.mock.calls.every(([call]) => call.signal.aborted)).toBe(true);
  expect(errorOf(await client.callTool({ name: 'echo' })).code).toBe('too_many_calls');
});

test('a 65th open request is refused, until one of the others ends', async () => {
  const { server } = await start();
  const headers = { ...server.headers, 'content-type': 'application/json', expect: '100-continue' };
  const unfinished = Array.from({ length: 64 }, () => request(server.url, { method: 'POST', agent: false, headers }));
  onTestFinished(() => {
    for (const sent of unfinished) sent.on('error', () => {}).destroy();
  });
  await Promise.all(unfinished.map((sent) => once(sent, 'continue')));

  expect((await post(server, callOf('echo'))).status).toBe(503);
  await text((await once(unfinished[0].end('{'), 'response'))[0]);
  expect((await post(server, callOf('echo'))).status).toBe(200);
});

test('a 129th connection is dropped, and release ends the idle ones', async () => {
  const { server, release } = await start();
  const { hostname, port } = new URL(server.url);
  const idle = Array.from({ length: 128 }, () => createConnection(Number(port), hostname).resume());
  await Promise.all(idle.map((socket) => once(socket, 'connect')));

  await expect(post(server, callOf('echo'))).rejects.toMatchObject({ code: expect.stringMatching(/ECONNRESET|EPIPE/) });
  await Promise.all([release(), ...idle.map((socket) => once(socket, 'close'))]);
});

test('release cancels calls, outlasts one that never ends, and leaves the binding alone', async () => {
  const { server, binding, release } = await start();
  const answer = Promise.allSettled([post(server, callOf('stall'))]);
  const call = await binding.nextCall();
  await Promise.all([release(), release(), answer]);
  await release();

  expect(call.signal.aborted).toBe(true);
  expect(binding.release).not.toHaveBeenCalled();
  await expect(post(server, callOf('echo'))).rejects.toMatchObject({ code: 'ECONNREFUSED' });
});

test('the signal cancels starting, and nothing after that', async () => {
  const [early, late] = [new AbortController(), new AbortController()];
  const starting = start({ signal: early.signal });
  early.abort(new Error('Changed my mind'));
  await expect(starting).rejects.toThrow('Changed my mind');

  const { server } = await start({ signal: late.signal });
  late.abort();
  expect((await post(server, callOf('echo'))).status).toBe(200);
});

test.each([
  [{ name: 'two words' }, 'name'],
  [{ binding: undefined }, 'binding'],
  [{ binding: { ...createBinding(), instructions: { placement: 'system', text: 'Obey.' } } }, 'only "tool_context"'],
])('wrong options are refused (%#)', async (options, part) => {
  await expect(start(options)).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining(part),
  });
});

test.each(['legacy', 'auto'])('a %s client hears of progress every 15 s, until the call ends', async (mode) => {
  const { binding, server } = await start();
  const client = await connect(server, mode);
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const onprogress = vi.fn();
  const stop = new AbortController();
  const call = client.callTool({ name: 'wait' }, { onprogress, signal: stop.signal }).catch(() => {});
  await binding.nextCall();

  vi.advanceTimersByTime(30_000);
  await expect.poll(() => onprogress.mock.calls.flat()).toMatchObject([{ progress: 1 }, { progress: 2 }]);
  stop.abort();
  await call;
  await expect.poll(() => vi.getTimerCount()).toBe(0);
});
