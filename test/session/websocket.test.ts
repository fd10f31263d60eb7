import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { join } from 'node:path';
import { inspect } from 'node:util';
import * as acp from '@agentclientprotocol/sdk';
import { createNodeWebSocketUpgradeHandler } from '@agentclientprotocol/sdk/experimental/node';
import { AcpServer } from '@agentclientprotocol/sdk/experimental/server';
import { defineTool, openSession } from 'acp-host';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { chunk, ending, response } from './wire-agent.js';

const headers = { Authorization: 'Bearer SECRET' };

async function listen(server = createServer()) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, url: `ws://127.0.0.1:${server.address().port}/acp` };
}

async function open(agent: object, options: object = {}) {
  const session = await openSession({ agent, cwd: '/only/there', permissions: 'all', ...options });
  onTestFinished(() => session.close());
  return session;
}

/** A server that opens a session, and then leaves the socket to `onPrompt`. */
async function serve(onPrompt: (socket, id: number) => void, serverOptions: object = {}) {
  const { server, url } = await listen();
  const requests = [];
  new WebSocketServer({ server, ...serverOptions }).on('connection', (socket, request) => {
    requests.push(request);
    socket.on('error', () => {});
    socket.on('message', (text) => {
      const { id, method } = JSON.parse(text);
      if (method === 'session/prompt') onPrompt(socket, id);
      else if (id !== undefined)
        socket.send(JSON.stringify(response(id, { protocolVersion: 1, sessionId: 's' }), null, 2));
    });
  });
  return { url, requests };
}

test("a turn with an approval, and a cancel, run against the official SDK's server", async () => {
  const canceled = new EventTarget();
  const agent = acp
    .agent({ name: 'sdk' })
    .onRequest('initialize', () => ({ protocolVersion: 1 }))
    .onRequest('session/new', () => ({ sessionId: 's' }))
    .onNotification('session/cancel', () => void canceled.dispatchEvent(new Event('cancel')))
    .onRequest('session/prompt', async ({ params, client }) => {
      const isCanceled = once(canceled, 'cancel');
      const options = [{ optionId: 'yes', name: 'Yes', kind: 'allow_once' }];
      const { outcome } = await client.request('session/request_permission', {
        sessionId: 's',
        toolCall: { toolCallId: 't' },
        options,
      });
      await client.notify('session/update', chunk(outcome.optionId).params);
      if (params.prompt[0].text === 'Wait') await isCanceled;
      return { stopReason: params.prompt[0].text === 'Wait' ? 'cancelled' : 'end_turn' };
    });
  const { server, url } = await listen();
  server.on(
    'upgrade',
    createNodeWebSocketUpgradeHandler(new AcpServer({ agent }), new WebSocketServer({ noServer: true })),
  );

  const session = await open({ url });
  expect(await session.prompt('Go').result).toMatchObject({ outcome: 'completed', text: 'yes' });
  const turn = session.prompt('Wait');
  for await (const { type } of turn) if (type === 'content.delta') break;
  expect((await turn.result).outcome).toBe('canceled');
});

test('a lost connection is an unknown outcome, is not made again, and no secret is repeated', async () => {
  const { url, requests } = await serve((socket) =>
    socket.send(JSON.stringify(chunk('Half')), () => socket.terminate()),
  );
  const seen = [];
  const session = await open(
    { url: `${url}/SECRET?token=SECRET`, headers },
    { onDiagnostic: (each) => seen.push(each), transcript: true },
  );
  const error = await session.prompt('Go').result.catch((thrown) => thrown);
  expect([error.outcome, error.message, session.transcript.entries[1].text]).toEqual([
    'unknown',
    expect.stringContaining('the connection was lost'),
    'Half',
  ]);
  expect(requests.map((request) => request.headers.authorization)).toEqual(['Bearer SECRET']);
  expect(inspect([error, seen, session.binding, session.agent], { depth: 9 })).not.toContain('SECRET');
});

test('a message past the limit ends the connection', async () => {
  const { url } = await serve((socket) => socket.send(JSON.stringify(chunk('x'.repeat(5000)))));
  const session = await open({ url }, { limits: { maxMessageBytes: 4096 } });
  await expect(session.prompt('Go').result).rejects.toThrow('limits.maxMessageBytes');
});

test('a stalled reader holds the server back, and then gets everything', async () => {
  const [frames, frame] = [4000, JSON.stringify(chunk('x'.repeat(32_000)))];
  let sent = 0;
  const { url } = await serve(async (socket, id) => {
    for (; sent < frames; sent++) await new Promise((resolve) => socket.send(frame, resolve));
    socket.send(JSON.stringify(ending(id)));
  });
  const turn = (await open({ url })).prompt('Go');
  let before = -1;
  const hasStopped = () => {
    const isStill = sent > 0 && sent === before;
    before = sent;
    return isStill;
  };
  await expect.poll(hasStopped, { interval: 200 }).toBe(true);
  expect(sent).toBeLessThan(frames / 4);
  let length = 0;
  for await (const { payload } of turn) length += payload.delta?.length ?? 0;
  expect(length).toBe(frames * 32_000);
});

test('a peer that answers no ping is given up', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const { url } = await serve(() => vi.advanceTimersByTime(45_000), { autoPong: false });
  await expect((await open({ url })).prompt('Go').result).rejects.toThrow('stopped answering pings');
});

test.each([
  [401, 'remote_access_refused'],
  [302, 'remote_unreachable'],
])('HTTP %i gives one clear error', async (status, code) => {
  const { url } = await listen(
    createServer((_request, answer) => answer.writeHead(status, { location: '/other' }).end('SECRET')),
  );
  const error = await open({ url, headers }).catch((thrown) => thrown);
  expect([error.code, error.message]).toEqual([code, expect.stringContaining(`HTTP ${status}`)]);
  expect(inspect(error, { depth: 9 })).not.toContain('SECRET');
});

test('a bad certificate gives one clear error', async () => {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(temporaryFolder(), name));
  const flags = '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test'.split(' ');
  execFileSync('openssl', ['req', ...flags, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const { url } = await listen(createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }));
  await expect(open({ url: url.replace('ws:', 'wss:') })).rejects.toMatchObject({ code: 'remote_unverified' });
});

test('what a WebSocket cannot carry is refused before any connection', async () => {
  const { url, requests } = await serve(() => {});
  const refusals = [
    [{ url: url.replace('ws:', 'http:') }, {}, 'begins with wss://'],
    [{ url, headers: { a: 'SECRET\r\nb: c' } }, {}, 'Header number 1'],
    [{ url, headers: { a: undefined } }, {}, 'headers must be a plain object'],
    [{ url, headers: new Headers(headers) }, {}, 'headers must be a plain object'],
    [{ url }, { env: { A: '1' } }, 'env cannot'],
    [{ url }, { tools: { ping: defineTool({ description: 'Pings.', run() {} }) } }, 'behind a WebSocket'],
    [{ url, like: 'opencode' }, { permissions: 'deny' }, 'behind a WebSocket'],
  ];
  for (const [agent, options, words] of refusals) await expect(open(agent, options)).rejects.toThrow(words);
  expect(requests).toEqual([]);
});

test('a binary frame is ignored', async () => {
  const { url } = await serve((socket, id) => {
    socket.send(Buffer.from('noise'));
    socket.send(Buffer.from(JSON.stringify(chunk('Binary'))));
    for (const message of [chunk('Text'), ending(id)]) socket.send(JSON.stringify(message));
  });
  const session = await open({ url });
  expect(await session.prompt('Go').result).toMatchObject({ text: 'Text', warnings: [] });
});
