import { readFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { rootCertificates } from 'node:tls';
import { CERTIFICATE_FILE_VARIABLES } from '../support/certificates.js';
import { ignore } from '../support/cleanup.js';
import type { Warn } from '../support/codes.js';
import { codeOf } from '../support/errors.js';
import { isLoopback } from '../support/loopback.js';
import { tunnelingAgent } from '../support/proxy-agent.js';
import { proxyFor } from '../support/user-proxy.js';
import { destinationOf } from './hosts.js';

/** A key goes only where services expect one. In another header it could be sent back, or stored. */
const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];
const HOP_HEADERS = ['connection', 'keep-alive', 'proxy-authorization', 'proxy-connection', 'upgrade'];
/** Not TRACE, which would repeat the key. */
const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE'];

export interface GatewayRules {
  readonly origin: URL;
  /** The real keys, by placeholder. */
  readonly keys: ReadonlyMap<string, string>;
  /** Holds the user's own proxy and certificate settings. */
  readonly env: Readonly<Record<string, string>>;
  /** Aborts when the sandbox ends. */
  readonly signal: AbortSignal;
  readonly warn: Warn;
}

/** Passes requests to one origin, with real keys in place of placeholders. Returns the function that takes connections. */
export async function createGateway(rules: GatewayRules): Promise<(socket: Socket) => void> {
  const connection = await connectionOptions(rules);
  // Node's default would cut off a large prompt that is sent slowly.
  const server = http.createServer({ requestTimeout: 0 }, (request, response) => {
    try {
      forward(request, response, rules, connection);
    } catch {
      // Node refuses to send a path or a header with a forbidden character.
      response.writeHead(400).end();
    }
  });
  // Agents that prefer a WebSocket fall back to plain requests on this status.
  server.on('upgrade', (_request, socket) => socket.end('HTTP/1.1 426 Upgrade Required\r\nContent-Length: 0\r\n\r\n'));
  return (socket) => void server.emit('connection', socket);
}

async function connectionOptions({ origin, env, signal }: GatewayRules): Promise<https.RequestOptions> {
  const { name, port } = destinationOf(origin);
  const proxy = isLoopback(name) ? undefined : proxyFor(origin, env);
  const agent = proxy ? await tunnelingAgent(proxy) : new (clientFor(origin).Agent)({ keepAlive: true });
  signal.addEventListener('abort', () => agent.destroy());
  const files = [...new Set(CERTIFICATE_FILE_VARIABLES.flatMap((name) => env[name] || []))];
  const extra = await Promise.all(files.map((path) => readFile(path, 'utf8').catch(() => [])));
  const ca = files.length > 0 ? [...rootCertificates, ...extra.flat()] : undefined;
  return { hostname: name, port, agent, ca };
}

function forward(
  request: http.IncomingMessage,
  response: http.ServerResponse,
  { origin, keys, warn }: GatewayRules,
  connection: https.RequestOptions,
): void {
  const { method = '', url = '' } = request;
  if (!METHODS.includes(method) || !url.startsWith('/')) {
    response.writeHead(405).end();
    return;
  }
  const fail = (problem: string): void => {
    if (response.destroyed) return;
    warn('sandbox_gateway_failed', `A model request to ${origin.origin} failed: ${problem}.`);
    if (response.headersSent) response.destroy();
    else response.writeHead(502, { 'content-type': 'text/plain' }).end(`The request failed: ${problem}.`);
  };
  const headers = { ...withKeys(withoutHopHeaders(request.headers), keys), host: origin.host };
  const path = url.replace(/(?<=[?&]key=)[^&]+/, (value) => keys.get(value) ?? value);
  const outgoing = clientFor(origin).request({ ...connection, method, path, headers }, (answer) => {
    const { statusCode = 0 } = answer;
    if (statusCode < 200 || (statusCode >= 300 && statusCode < 400 && answer.headers.location)) {
      answer.destroy();
      fail(`it answered ${statusCode}, and no redirect is followed. Set the base URL to the final address`);
      return;
    }
    response.writeHead(statusCode, withoutHopHeaders(answer.headers)).flushHeaders();
    pipeline(answer, response, ignore);
  });
  outgoing.on('error', (error) => fail(`it could not be reached (${codeOf(error)})`));
  response.on('close', () => response.writableFinished || outgoing.destroy());
  request.pipe(outgoing);
}

function withKeys(headers: http.IncomingHttpHeaders, keys: ReadonlyMap<string, string>): http.IncomingHttpHeaders {
  const swapped = KEY_HEADERS.flatMap((name) => {
    const [, scheme = '', placeholder = ''] = /^(Bearer )?(.*)$/i.exec(String(headers[name])) ?? [];
    return keys.has(placeholder) ? [[name, scheme + keys.get(placeholder)]] : [];
  });
  return { ...headers, ...Object.fromEntries(swapped) };
}

function withoutHopHeaders(headers: http.IncomingHttpHeaders): http.IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.includes(name)));
}

function clientFor(origin: URL): typeof http | typeof https {
  return origin.protocol === 'https:' ? https : http;
}
