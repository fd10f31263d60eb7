import { once } from 'node:events';
import type { Socket } from 'node:net';
import { Readable, Writable } from 'node:stream';
import { WebSocket } from 'ws';
import { AcpHostError } from '../../conversation/errors.js';
import type { OwnedLease } from '../../provider/connection/lease.js';
import { settlesWithin } from '../../support/deadline.js';
import { codeOf } from '../../support/errors.js';
import { tunnelingAgent } from '../../support/proxy-agent.js';
import { formatBytes, quote } from '../../support/text.js';
import { proxyFor } from '../../support/user-proxy.js';

const PING_INTERVAL_MS = 15_000;
const MAX_SILENT_PINGS = 2;
const CLOSE_WAIT_MS = 1000;
const LINE_FEED = 0x0a;
const SPACE = 0x20;

export interface WebSocketTarget {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly isLocal: boolean;
  readonly maxMessageBytes: number;
  readonly signal: AbortSignal;
}

/** Opens a WebSocket, and shows it as the streams of lines that the transport reads. It never connects again. */
export async function connectWebSocket({
  url,
  headers,
  isLocal,
  maxMessageBytes,
  signal,
}: WebSocketTarget): Promise<OwnedLease> {
  const where = quote(url.origin);
  const proxy = isLocal ? undefined : proxyFor(url, process.env);
  const socket = new WebSocket(url, {
    headers,
    agent: proxy ? await tunnelingAgent(proxy, signal) : undefined,
    maxPayload: maxMessageBytes,
    perMessageDeflate: false,
    // The transport checks the encoding, as it does for a pipe.
    skipUTF8Validation: true,
  });
  let problem: string | undefined;
  let status: number | undefined;
  const closed = new Promise((resolve) => socket.once('close', resolve));
  const stdout = messagesAsLines(socket);
  socket.on('error', (error) => {
    if (codeOf(error) === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH')
      problem = `the agent sent a message of more than ${formatBytes(maxMessageBytes)} (limits.maxMessageBytes)`;
    socket.terminate();
  });
  socket.once('close', (code) => {
    problem ??= code === 1006 ? 'the connection was lost' : `the server closed it with code ${code}`;
  });
  socket.once('unexpected-response', (_request, response) => {
    status = response.statusCode;
    socket.terminate();
  });
  socket.once('upgrade', (response) =>
    watchPeer(socket, response.socket, () => {
      problem = 'the server stopped answering pings';
      socket.terminate();
    }),
  );
  try {
    await once(socket, 'open', { signal });
  } catch (error) {
    socket.terminate();
    throw signal.aborted
      ? signal.reason
      : describeRefusal(where, status, String(codeOf(error) ?? 'no WebSocket handshake'));
  }

  return {
    ownership: 'owned',
    stdout,
    // The transport writes one whole line at a time.
    stdin: new Writable({
      write: (line: Buffer, _encoding, done) => socket.send(line.subarray(0, -1), { binary: false }, done),
    }),
    describeLoss: () =>
      `The WebSocket to ${where} ended: ${problem ?? 'it is closing'}. The agent may still be at work there.`,
    async release() {
      socket.removeAllListeners('message').resume();
      socket.close(1000);
      if (!(await settlesWithin(closed, CLOSE_WAIT_MS))) socket.terminate();
    },
  };
}

/** The messages of one read from the network become one chunk. A full stream pauses the socket, as a full pipe would. */
function messagesAsLines(socket: WebSocket): Readable {
  const lines = new Readable({ read: () => socket.resume() });
  const separator = Buffer.of(LINE_FEED);
  let batch: Buffer[] = [];
  function flush(): void {
    if (batch.length === 0) return;
    const chunk = Buffer.concat(batch);
    batch = [];
    if (!lines.push(chunk)) socket.pause();
  }
  socket.on('message', (message: Buffer, isBinary) => {
    // ACP's draft has binary frames ignored.
    if (isBinary) return;
    // A message may be indented over several lines.
    for (let at = message.indexOf(LINE_FEED); at >= 0; at = message.indexOf(LINE_FEED, at)) message[at] = SPACE;
    if (batch.push(message, separator) === 2) process.nextTick(flush);
  });
  socket.once('close', () => {
    flush();
    lines.push(null);
  });
  return lines;
}

/** Any byte is a sign of life. While we are not reading, silence proves nothing. */
function watchPeer(socket: WebSocket, wire: Socket, onDead: () => void): void {
  let seenBytes = wire.bytesRead;
  let silentPings = 0;
  const timer = setInterval(() => {
    if (wire.bytesRead > seenBytes || socket.isPaused) silentPings = 0;
    seenBytes = wire.bytesRead;
    if (silentPings++ < MAX_SILENT_PINGS) socket.ping();
    else onDead();
  }, PING_INTERVAL_MS).unref();
  socket.once('close', () => clearInterval(timer));
}

function describeRefusal(where: string, status: number | undefined, code: string): Error {
  if (status === 401 || status === 403)
    return new AcpHostError(
      'remote_access_refused',
      `${where} refused the connection with HTTP ${status}. Check the credentials in the headers.`,
    );
  if (status !== undefined)
    return new AcpHostError(
      'remote_unreachable',
      `${where} answered with HTTP ${status}, not with a WebSocket. Check the path, which is usually /acp. No redirect is followed.`,
    );
  if (/CERT|UNABLE_TO_(VERIFY|GET_ISSUER)/.test(code))
    return new AcpHostError(
      'remote_unverified',
      `The certificate of ${where} is not valid (${code}). For an authority of your own, set NODE_EXTRA_CA_CERTS.`,
    );
  return new AcpHostError(
    'remote_unreachable',
    `${where} could not be reached (${code}). Check the URL, and that the server runs.`,
  );
}
