import { readFileSync } from 'node:fs';
import { duplexPair, PassThrough } from 'node:stream';
import { createAcpClient } from 'acp-host/transport';
import { describe, expect, test } from 'vitest';
import { chunk, connect, createPeer, frame, listenersOn, tick, update } from './peer';

const texts = (updates) => updates.map(({ content }) => content.text);
const nested = (depth) => JSON.parse(`${'['.repeat(depth)}${']'.repeat(depth)}`);

function writeInChunks(write, bytes, size) {
  for (let at = 0; at < bytes.length; at += size) write(bytes.subarray(at, at + size));
}

describe('lines', () => {
  test('a BOM, CRLF and blank lines change nothing', async () => {
    const { write, updates } = connect();
    write(`\uFEFF${frame(chunk('a'))}\n \n${frame(chunk('b'))}`.replaceAll('\n', '\r\n'));
    await tick();
    expect(texts(updates)).toEqual(['a', 'b']);
  });

  test('a message that is not UTF-8 fails, and a real replacement character does not', async () => {
    const { write, updates, failure } = connect();
    write(frame(chunk('\uFFFD')));
    write(Buffer.from(frame(chunk('é')), 'latin1'));
    expect(await failure).toMatchObject({ code: 'acp_malformed_message', message: expect.stringContaining('UTF-8') });
    expect(texts(updates)).toEqual(['\uFFFD']);
  });

  test('a stream in memory, which waits to be read after each write, keeps flowing', async () => {
    const [stdout, agentSide] = duplexPair();
    const { updates } = connect({ stdout });
    for (const text of ['a', 'b', 'c']) {
      await tick();
      agentSide.write(frame(chunk(text)));
    }
    await tick();
    expect(texts(updates)).toEqual(['a', 'b', 'c']);
  });

  test('whole lines are delivered before the end of the stream is reported', async () => {
    const { streams, client, updates } = connect();
    streams.stdout.end(`${frame(chunk('last'))}{"jsonrpc":"2.`);
    expect(await client.closed).toMatchObject({ kind: 'peer_closed', error: { code: 'acp_peer_closed' } });
    expect(texts(updates)).toEqual(['last']);
  });

  test.each([
    ['a batch', `[${frame(chunk('a')).trim()}]\n`],
    ['another version', frame({ ...chunk('a'), jsonrpc: '1.0' })],
    ['a cut frame', `${frame(chunk('a')).slice(0, 40)}\n`],
    ['a frame glued to a log line', `Starting ${frame(chunk('a'))}`],
    ['a call with a result', frame({ ...chunk('a'), result: {} })],
    ['a request without a usable ID', frame({ id: 1.5, method: '_x' })],
    ['a notification sent as a request', frame({ id: 1, ...chunk('a') })],
    ['a text chunk without text', frame(chunk(undefined))],
  ])('%s fails closed, even when lenient', async (_what, line) => {
    const { write, updates, failure } = connect({ parsing: 'lenient', unknownExtensionPolicy: 'standard' });
    write(line + frame(chunk('after')));
    expect((await failure).code).toBe('acp_malformed_message');
    expect(updates).toEqual([]);
  });
});

describe.each([65_537, 1_500_001, 2 ** 24])('lines of megabytes, in chunks of %i bytes', (size) => {
  const limits = { maxMessageBytes: 3 * 2 ** 20 };
  const room = limits.maxMessageBytes - (frame(chunk('')).length - 1);

  async function receive(bytes) {
    const connection = connect({ limits });
    writeInChunks(connection.write, bytes, size);
    connection.streams.stdout.end();
    return { code: (await connection.failure).code, received: texts(connection.updates) };
  }

  test('arrive whole, up to exactly the limit', async () => {
    const counted = Array.from({ length: 200_000 }, (_, index) => `${index}é\uFFFD`).join('');
    const sent = ['x'.repeat(room), 'short', counted, 'y'.repeat(2 ** 20)];
    const { code, received } = await receive(Buffer.from(sent.map((text) => frame(chunk(text))).join('')));
    expect(code).toBe('acp_peer_closed');
    expect(received.map((text, index) => text === sent[index])).toEqual([true, true, true, true]);
  });

  test.each([
    ['one byte past the limit', 'x'.repeat(room + 1), 'acp_message_too_large'],
    ['far past the limit', 'x'.repeat(3 * room), 'acp_message_too_large'],
    ['not UTF-8', `${'x'.repeat(2 ** 21)}é`, 'acp_malformed_message'],
  ])('fail if %s', async (_what, text, code) => {
    expect(await receive(Buffer.from(frame(chunk(text)), 'latin1'))).toEqual({ code, received: [] });
  });
});

describe('the room for a long line', () => {
  test('grows with the line, which stays whole', async () => {
    const { write, updates } = connect();
    const text = Array.from({ length: 1_500_000 }, (_, index) => index).join('é');
    writeInChunks(write, Buffer.from(frame(chunk(text))), 65_537);
    await expect.poll(() => updates.length).toBe(1);
    expect(texts(updates)[0] === text).toBe(true);
  });

  test.runIf(process.platform === 'linux')('takes address space by the size of the line, not the limit', async () => {
    const addressMib = () => /VmSize:\s+(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1] / 1024;
    const line = frame(chunk('x'.repeat(1_100_000)));
    const connections = Array.from({ length: 32 }, () => connect({ limits: { maxMessageBytes: 256 * 2 ** 20 } }));
    const before = addressMib();
    for (const { write } of connections) write(line.slice(0, -1));
    await tick();
    expect((addressMib() - before) / connections.length).toBeLessThan(64);
    for (const { write } of connections) write('\n');
    await tick();
    expect(connections.flatMap(({ updates }) => updates).length).toBe(connections.length);
  });
});

describe('noise', () => {
  test('strict parsing quotes a log line without its escapes, and names the option', async () => {
    const { write, failure } = connect();
    write('\x1b[1mLoading\n');
    expect((await failure).message).toMatch(/"\\u001b\[1mLoading".*parsing: 'lenient'/);
  });

  test('lenient parsing skips and reports log lines, in JSON or not', async () => {
    const skipped = [];
    const onDiagnostic = ({ kind, text }) => kind === 'skipped' && skipped.push(text);
    const { write, updates } = connect({ parsing: 'lenient', onDiagnostic });
    write(`Loading\n{"level":"info"}\n${frame(chunk('a'))}`);
    await tick();
    expect(skipped).toEqual(['Loading', '{"level":"info"}']);
    expect(texts(updates)).toEqual(['a']);
  });

  test.each(['\x1b]0;agent\x07', '\x1b]2;agent\x1b\\'])('a response is read behind the title %j', async (title) => {
    const { client, write } = connect({ parsing: 'lenient' });
    const response = client.request('initialize', { protocolVersion: 1 });
    write(title + frame({ id: 0, result: { protocolVersion: 1 } }));
    expect(await response).toEqual({ protocolVersion: 1 });
  });

  test('a broken usage update is skipped only when lenient', async () => {
    const [strict, lenient] = [connect(), connect({ parsing: 'lenient' })];
    for (const { send } of [strict, lenient]) send(update({ sessionUpdate: 'usage_update', used: 'a' }), chunk('a'));
    expect((await strict.failure).message).toContain("parsing: 'lenient'");
    await tick();
    expect(texts(lenient.updates)).toEqual(['a']);
  });
});

test('fields that the schema marks are defaulted or skipped, and the rest is kept', async () => {
  const { send, updates } = connect();
  const tool = { sessionUpdate: 'tool_call', toolCallId: 't', title: 'Read' };
  const good = { content: 'Step', priority: 'low', status: 'pending' };
  send(
    update({ ...tool, kind: 'teleport', content: null, locations: [{ path: '/a', line: 'one' }, { line: 2 }] }),
    update({ sessionUpdate: 'plan', entries: [{ content: 7 }, good] }),
  );
  await tick();
  expect(updates).toEqual([
    { ...tool, locations: [{ path: '/a' }] },
    { sessionUpdate: 'plan', entries: [good] },
  ]);
});

describe('limits', () => {
  test('a line of exactly the limit passes, and a longer one fails before it ends', async () => {
    const { write, send, updates, failure } = connect({ limits: { maxMessageBytes: 1024 } });
    send(chunk('x'.repeat(1025 - frame(chunk('')).length)));
    write('x'.repeat(1025));
    expect(await failure).toMatchObject({
      code: 'acp_message_too_large',
      message: expect.stringMatching(/1 KiB \(limits.maxMessageBytes\)/),
    });
    expect(updates).toHaveLength(1);
  });

  test('a request that is too large is refused unsent, and the connection goes on', async () => {
    const { client, received } = connect({ limits: { maxMessageBytes: 1024 } });
    await expect(client.request('_big', ['é'.repeat(600)])).rejects.toMatchObject({ code: 'acp_message_too_large' });
    client.notify('_small', {});
    expect(received.map(({ method }) => method)).toEqual(['_small']);
  });

  test('nesting is limited, and brackets inside strings do not count', async () => {
    const { send, updates, failure } = connect({ limits: { maxJsonDepth: 16 } });
    const tool = (rawInput) => update({ sessionUpdate: 'tool_call_update', toolCallId: 't', rawInput });
    send(chunk(`\\"${'[{'.repeat(50)}\\`), tool(nested(13)), tool(nested(14)));
    expect((await failure).code).toBe('acp_message_too_deep');
    expect(updates).toHaveLength(2);
  });

  test('the rate limit counts discarded messages only', async () => {
    const limits = { maxDiscardedPerSecond: 2 };
    const { send, updates, failure } = connect({ limits, unknownExtensionPolicy: 'standard' });
    send(...Array(100).fill(chunk('a')), ...Array(9).fill({ method: '_noise' }));
    expect((await failure).code).toBe('acp_discard_rate_exceeded');
    expect(updates).toHaveLength(100);
  });

  test('an agent that never reads gets one message of any size, and a bounded pile behind it', async () => {
    const stdin = new PassThrough({ highWaterMark: 1 });
    const { client, failure } = connect({ stdin, limits: { maxOutboundBytes: 1024 } });
    client.notify('_first', ['x'.repeat(5000)]);
    client.notify('session/cancel', { sessionId: 's' });
    client.notify('_fits', ['x'.repeat(500)]);
    const waiting = stdin.writableLength;
    client.notify('_overflows', ['x'.repeat(500)]);
    expect((await failure).code).toBe('acp_outbound_overflow');
    expect([waiting > 5500, stdin.writableLength]).toEqual([true, waiting]);
  });

  test('only the end of stderr is kept', async () => {
    const { client, streams } = connect();
    streams.stderr.write(`${'x'.repeat(100_000)}the end`);
    await tick();
    expect(client.diagnostics().stderr).toBe(`${'x'.repeat(8185)}the end`);
  });

  test.each([
    { limits: { maxJsonDepth: 1 } },
    { limits: { maxDepth: 20 } },
    { stdout: undefined },
    { unknownExtensionPolicy: null },
    { extensions: { 'session/update': { kind: 'notification', handle() {} } } },
  ])('the options %j are refused', (options) => {
    expect(() => connect(options)).toThrow(expect.objectContaining({ name: 'TypeError', code: 'invalid_options' }));
  });
});

describe('flow', () => {
  test('a refused frame pauses the stream, and even its end waits for resume', async () => {
    let room = 1;
    const { client, send, streams, updates } = connect({ admitFrame: () => room-- > 0 });
    send(chunk('a'), chunk('b'));
    await tick();
    expect(streams.stdout.isPaused()).toBe(true);
    streams.stdout.end(frame(chunk('c')));
    await tick();
    expect(texts(updates)).toEqual(['a']);
    room = 9;
    client.resume();
    expect((await client.closed).kind).toBe('peer_closed');
    expect(texts(updates)).toEqual(['a', 'b', 'c']);
  });

  test('drain ends a connection whose stream is held open', async () => {
    const { client, send, updates } = connect();
    send(chunk('a'));
    client.drain();
    expect((await client.closed).kind).toBe('peer_closed');
    expect(texts(updates)).toEqual(['a']);
  });

  test('dispose fails what waits, and leaves the streams open and without listeners', async () => {
    const { streams } = createPeer();
    const before = listenersOn(streams);
    const client = createAcpClient(streams);
    const waiting = client.request('_slow', {});
    client.dispose();
    await expect(waiting).rejects.toMatchObject({ code: 'acp_client_disposed' });
    expect(await client.closed).toEqual({ kind: 'disposed' });
    expect(listenersOn(streams)).toEqual(before);
    expect([streams.stdin.writable, streams.stdout.readable]).toEqual([true, true]);
  });
});

test('a last line with no line feed is read', async () => {
  const { streams, client, updates } = connect();
  streams.stdout.end(frame(chunk('last')).trimEnd());
  expect((await client.closed).kind).toBe('peer_closed');
  expect(texts(updates)).toEqual(['last']);
});
