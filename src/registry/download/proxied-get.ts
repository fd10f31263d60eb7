import * as http from 'node:http';
import * as https from 'node:https';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { ignore } from '../../support/cleanup.js';
import { untilAborted } from '../../support/deadline.js';
import { tunnelingAgent } from '../../support/proxy-agent.js';
import { VERSION } from '../../support/version.js';

const DECODERS = new Map<string | undefined, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

export interface Answer {
  readonly status: number;
  readonly location: string | undefined;
  readonly totalBytes: number | undefined;
  readonly chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** One GET through a proxy, which Node 20's `fetch` cannot do. Aborting `signal` closes the connection. */
export async function getThroughProxy(
  url: URL,
  proxy: string,
  { headers, signal }: { headers: Record<string, string>; signal: AbortSignal },
): Promise<Answer> {
  const agent = await tunnelingAgent(proxy, signal);
  const options = { agent, headers: { ...headers, 'user-agent': `acp-host/${VERSION}` }, signal };
  const responded = new Promise<http.IncomingMessage>((resolve, reject) => {
    (url.protocol === 'https:' ? https : http).get(url, options, resolve).on('error', reject);
  });
  // A request that still waits for its tunnel does not report an abort.
  const response = await untilAborted(responded, signal);
  const status = response.statusCode ?? 0;
  return {
    status,
    location: response.headers.location,
    totalBytes: Number(response.headers['content-length']) || undefined,
    chunks: status === 200 ? decoded(response) : [],
  };
}

/** Some servers compress whatever they are asked. `fetch` undoes that, and a file must be the same by either way. */
function decoded(response: http.IncomingMessage): Readable {
  const decoder = DECODERS.get(response.headers['content-encoding']);
  return decoder ? pipeline(response, decoder(), ignore) : response;
}
