import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';

const MAX_OPEN_REQUESTS = 64;

type Refusal = readonly [status: number, message: string];

/** Lets a request through to `serve`, or refuses it before any of its body is read. */
export function admitting(
  token: string,
  serve: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
): RequestListener {
  const tokenDigest = digest(token);
  let openRequests = 0;

  function refusalOf({ headers, socket, url }: IncomingMessage): Refusal | undefined {
    // A web page can reach a loopback port, but only under a foreign Host (DNS rebinding) or Origin.
    const ownHosts = [`127.0.0.1:${socket.localPort}`, `localhost:${socket.localPort}`];
    if (!ownHosts.includes(headers.host ?? '')) return [403, 'The Host header does not name this server.'];
    if (headers.origin !== undefined && headers.origin !== `http://${headers.host}`) {
      return [403, 'Requests from another origin are not allowed.'];
    }
    if (url !== '/mcp') return [404, 'The only path here is /mcp.'];
    const offered = /^Bearer (.*)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
    if (!timingSafeEqual(digest(offered), tokenDigest)) return [401, 'The bearer token is missing or wrong.'];
    if (openRequests >= MAX_OPEN_REQUESTS) return [503, `${MAX_OPEN_REQUESTS} requests are open already. Try again.`];
    return undefined;
  }

  return (request, response) => {
    const refusal = refusalOf(request);
    if (refusal) return refuse(response, refusal);
    openRequests++;
    serve(request, response)
      .catch(() => response.destroy())
      .finally(() => openRequests--);
  };
}

function refuse(response: ServerResponse, [status, message]: Refusal): void {
  if (status === 401) response.setHeader('www-authenticate', 'Bearer');
  response.writeHead(status, { 'content-type': 'application/json', connection: 'close' });
  response.end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32000, message } }));
}

/** Digests have one length, which `timingSafeEqual` needs. */
function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
