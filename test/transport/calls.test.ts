import { once } from 'node:events';
import { createConnection, createServer } from 'node:net';
import { Writable } from 'node:stream';
import { scriptedAgent } from 'acp-host/testing';
import { AcpRpcError, createAcpClient, createAcpStandardSessionOperations } from 'acp-host/transport';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { chunk, connect, permission, tick, update } from './peer';

const STANDARD = { unknownExtensionPolicy: 'standard' };
const onPermission = (handler) => ({ reverseRequestHandlers: { 'session/request_permission': handler } });
const raise = (error) => () => {
  throw error;
};

describe('requests to the agent', () => {
  test('responses find their requests in any order', async () => {
    const { client, send } = connect();
    const responses = Promise.allSettled([client.request('_a', {}), client.request('_b', {})]);
    send({ id: 1, error: { code: -32000, message: 'Sign in', data: 7 } }, { id: 0, result: 'a' });
    const [first, second] = await responses;
    expect(first.value).toBe('a');
    expect(second.reason).toBeInstanceOf(AcpRpcError);
    expect(second.reason).toMatchObject({ code: -32000, message: 'Sign in', data: 7 });
  });

  test.each([
    ['to no request', { id: 9, result: { sessionId: 's' } }],
    ['whose ID changed type', { id: '0', result: { sessionId: 's' } }],
    ['with a result and an error', { id: 0, result: { sessionId: 's' }, error: { code: 1, message: '' } }],
    ['with neither', { id: 0 }],
    ['whose error has no code', { id: 0, error: { message: 'No' } }],
    ['whose result breaks the schema', { id: 0, result: {} }],
  ])('a response %s fails this request and all later ones', async (_what, response) => {
    const onFatalError = vi.fn();
    const { client, send } = connect({ onFatalError });
    const waiting = client.request('session/new', { cwd: '/', mcpServers: [] });
    send(response);
    await expect(waiting).rejects.toMatchObject({ code: 'acp_malformed_message' });
    await expect(client.request('_later', {})).rejects.toMatchObject({ code: 'acp_malformed_message' });
    expect(onFatalError).toHaveBeenCalledOnce();
  });

  test('giving up sends $/cancel_request, and one late response is tolerated', async () => {
    const { client, send, received, updates, failure } = connect();
    const controller = new AbortController();
    const aborted = client.request('_a', {}, { signal: controller.signal });
    controller.abort(new Error('Enough'));
    await expect(aborted).rejects.toThrow('Enough');
    await expect(client.request('_b', {}, { timeoutMs: 1 })).rejects.toMatchObject({ code: 'acp_request_timeout' });
    const cancels = received.filter(({ method }) => method === '$/cancel_request');
    expect(cancels.map(({ params }) => params.requestId)).toEqual([0, 1]);
    send({ id: 0, result: {} }, chunk('still open'), { id: 0, result: {} });
    expect((await failure).code).toBe('acp_malformed_message');
    expect(updates).toHaveLength(1);
  });

  test('nothing is written after an abort, a throwing hook, or too many open requests', async () => {
    const { client, received } = connect({ limits: { maxOpenRequests: 1 } });
    await expect(client.request('_a', {}, { signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
    await expect(client.request('_b', {}, { onRequestDispatch: raise(new Error('Veto')) })).rejects.toThrow('Veto');
    client.request('_open', {}).catch(() => {});
    await expect(client.request('_c', {})).rejects.toMatchObject({ code: 'acp_too_many_requests' });
    expect(received.map(({ method }) => method)).toEqual(['_open']);
  });

  test('onResponseReceived runs between the frames around the response', async () => {
    const { client, send, updates } = connect();
    const response = client.request('_a', {}, { onResponseReceived: () => updates.push('response') });
    send(chunk('before'), { id: 0, result: null }, chunk('after'));
    await response;
    expect(updates.indexOf('response')).toBe(1);
  });
});

describe('requests from the agent', () => {
  test('a handler chooses its error with AcpRpcError, and no other error leaks', async () => {
    const errors = [new AcpRpcError(-32002, 'Not found'), new Error('secret')];
    const { send, received } = connect(onPermission(({ id }) => Promise.reject(errors[id])));
    send(permission(0), permission(1));
    await tick();
    expect(received.map(({ error }) => error)).toEqual([
      { code: -32002, message: 'Not found' },
      { code: -32603, message: 'Internal error' },
    ]);
  });

  test("a handler's bug is reported to the host's log, unlike a chosen error or a withdrawal", async () => {
    const failures = [];
    const handlers = {
      bug: raise(new TypeError('a secret')),
      chosen: raise(new AcpRpcError(-32002, 'Not found')),
      withdrawn: (request) => once({ ...request }.signal, 'abort').then(raise(new Error())),
    };
    const { send, received } = connect({
      ...onPermission((request) => handlers[request.id](request)),
      onDiagnostic: (diagnostic) => diagnostic.kind === 'handler_failed' && failures.push(diagnostic),
    });
    send(...Object.keys(handlers).map((id) => permission(id)));
    send({ method: '$/cancel_request', params: { requestId: 'withdrawn' } });
    await tick();
    expect(received.map(({ error }) => error.code)).toEqual([-32603, -32002, -32800]);
    expect(JSON.stringify(received)).not.toContain('secret');
    const text = expect.stringContaining('TypeError: a secret');
    expect(failures).toEqual([{ kind: 'handler_failed', method: 'session/request_permission', text }]);
  });

  test('a withdrawn request aborts its handler, and is answered once', async () => {
    const { send, received } = connect(onPermission(({ signal }) => once(signal, 'abort').then(raise(new Error()))));
    const withdraw = (requestId) => ({ method: '$/cancel_request', params: { requestId } });
    send(permission('a'), withdraw('unknown'), withdraw('a'), withdraw('a'));
    await tick();
    expect(received).toMatchObject([{ id: 'a', error: { code: -32800 } }]);
  });

  test.each([
    ['acp_malformed_message', [1, 1]],
    ['acp_too_many_requests', [1, 2, 3]],
  ])('%s ends the connection on the open IDs %j, and aborts the handlers', async (code, ids) => {
    const signals = [];
    const handler = ({ signal }) => new Promise(() => signals.push(signal));
    const { send, failure } = connect({ ...onPermission(handler), limits: { maxOpenRequests: 2 } });
    send(...ids.map((id) => permission(id)));
    expect((await failure).code).toBe(code);
    expect(signals.map(({ aborted }) => aborted)).toEqual(ids.slice(1).map(() => true));
  });

  describe.each([true, false])('an answer that waits in a stream with decodeStrings: %s', (decodeStrings) => {
    /** Has three answers waiting, of which `written` then leave, and sends a request with `id`. */
    async function askAgain({ written, id, maxOpenRequests = 10 }) {
      const unfinished = [];
      const stdin = new Writable({ decodeStrings, write: (_frame, _encoding, done) => unfinished.push(done) });
      const handler = vi.fn(() => ({ outcome: { outcome: 'selected', optionId: '許可'.repeat(100) } }));
      const onFatalError = vi.fn();
      const { send } = connect({ ...onPermission(handler), stdin, onFatalError, limits: { maxOpenRequests } });
      send(permission(1), permission(2), permission(3));
      await tick();
      for (let count = 0; count < written; count++) unfinished.shift()();
      await tick();
      send(permission(id));
      await tick();
      return onFatalError.mock.lastCall?.[0].code ?? `${handler.mock.calls.length} handled`;
    }

    test.each([1, 2, 3])('keeps the ID %i until it has been written', async (id) => {
      expect(await askAgain({ written: id - 1, id })).toBe('acp_malformed_message');
      expect(await askAgain({ written: id, id })).toBe('4 handled');
    });

    test('counts as an open request until then', async () => {
      expect(await askAgain({ written: 0, id: 4, maxOpenRequests: 3 })).toBe('acp_too_many_requests');
      expect(await askAgain({ written: 1, id: 4, maxOpenRequests: 3 })).toBe('4 handled');
    });
  });

  describe('an answer that is too large for a socket to take at once', () => {
    async function answerOverSocket() {
      const server = createServer().listen(0, '127.0.0.1');
      await once(server, 'listening');
      const stdin = createConnection(server.address().port, '127.0.0.1');
      const [[agent]] = await Promise.all([once(server, 'connection'), once(stdin, 'connect')]);
      const handler = vi.fn(() => ({ outcome: { outcome: 'cancelled' } }));
      handler.mockReturnValueOnce({ outcome: { outcome: 'selected', optionId: 'x'.repeat(32 * 2 ** 20) } });
      const { send, failure } = connect({ ...onPermission(handler), stdin });
      onTestFinished(() => {
        stdin.destroy();
        agent.destroy();
        server.close();
      });
      send(permission(1));
      await tick();
      return { agent, stdin, handler, send, failure };
    }

    test('keeps its ID while it waits', async () => {
      const { send, failure } = await answerOverSocket();
      send(permission(1));
      expect((await failure).code).toBe('acp_malformed_message');
    });

    test('frees its ID once it has been written', async () => {
      const { agent, stdin, handler, send } = await answerOverSocket();
      agent.resume();
      await once(stdin, 'drain');
      send(permission(1));
      await tick();
      expect(handler).toHaveBeenCalledTimes(2);
    });
  });

  test('a standard request without a handler is not found, under either policy', async () => {
    const { send, received } = connect();
    send(permission(1));
    await tick();
    expect(received).toMatchObject([{ id: 1, error: { code: -32601 } }]);
  });

  test.each([raise(new Error('Bug')), () => Promise.reject(new Error('Bug'))])(
    'a notification handler that fails ends the connection (%#)',
    async (handler) => {
      const { send, failure } = connect({ notificationHandlers: { 'session/update': handler } });
      send(chunk('a'));
      expect(await failure).toMatchObject({ code: 'acp_handler_failed', cause: { message: 'Bug' } });
    },
  );

  test('a logger that throws changes nothing', async () => {
    const { send, updates } = connect({ onDiagnostic: raise(new Error('Bug')) });
    send(chunk('a'), chunk('b'));
    await tick();
    expect(updates).toHaveLength(2);
  });
});

describe('extensions', () => {
  test.each([{ method: '_x/note' }, { id: 1, method: 'vendor/ask' }, update({ sessionUpdate: 'novel' })])(
    'by default %j is fatal',
    async (message) => {
      const { send, failure } = connect();
      send(message);
      expect(await failure).toMatchObject({ code: 'acp_unknown_method', message: expect.stringMatching(/'standard'/) });
    },
  );

  test('the standard policy discards notifications and refuses requests, but not unknown controls', async () => {
    const { send, received, failure } = connect(STANDARD);
    send({ method: '_x/note' }, { method: 'constructor' }, { id: 1, method: '_x/ask' }, { id: 2, method: 'x/ask' });
    send({ method: '$/novel' });
    expect((await failure).message).toContain('$/novel');
    expect(received).toMatchObject([1, 2].map((id) => ({ id, error: { code: -32601 } })));
  });

  test('a registered handler gets parsed parameters, and ones that do not parse are fatal', async () => {
    const notes = [];
    const parse = ({ text }) => text.toUpperCase();
    const extensions = {
      'x/ask': { kind: 'request', parse, handle: ({ params }) => ({ echo: params }) },
      '_x/note': { kind: 'notification', parse, handle: ({ params }) => notes.push(params) },
    };
    const { send, received, failure } = connect({ ...STANDARD, extensions });
    send({ id: 1, method: 'x/ask', params: { text: 'a' } }, { method: '_x/note', params: { text: 'b' } });
    await tick();
    send({ method: '_x/note', params: {} });
    expect((await failure).code).toBe('acp_malformed_message');
    expect([received[0].result, notes]).toEqual([{ echo: 'A' }, ['B']]);
  });
});

describe('typed operations', () => {
  const sessions = [{ sessionId: 'old', cwd: '/project' }];

  async function initialized(agentCapabilities) {
    const handlers = { 'session/list': () => ({ sessions }), 'session/delete': () => ({}) };
    const agent = scriptedAgent({ initialize: { agentCapabilities }, handlers });
    const { stdin, stdout, release } = agent.createConnection();
    const client = createAcpClient({ stdin, stdout });
    onTestFinished(() => release().then(client.dispose));
    const operations = createAcpStandardSessionOperations(client);
    await operations.initialize({ protocolVersion: 1 });
    const calls = [operations.listSessions({}), operations.deleteSession({ sessionId: 'old' }), operations.logout({})];
    return { results: await Promise.allSettled(calls), methods: agent.received.map(({ method }) => method) };
  }

  test('list, delete and logout reach an agent that offers them', async () => {
    const { results, methods } = await initialized({
      sessionCapabilities: { list: {}, delete: {} },
      auth: { logout: {} },
    });
    expect(results.map(({ value }) => value)).toEqual([{ sessions }, {}, {}]);
    expect(methods).toEqual(['initialize', 'session/list', 'session/delete', 'logout']);
  });

  test('they are refused unsent if it does not', async () => {
    const { results, methods } = await initialized({});
    expect(results.map(({ reason }) => reason.code)).toEqual(Array(3).fill('acp_method_unsupported'));
    expect(methods).toEqual(['initialize']);
  });
});
