import { open } from 'node:fs/promises';
import { AcpRegistryError, limitExceeded } from '../../installations/errors.js';
import { onAbort } from '../../support/deadline.js';
import { codeOf, messageOf } from '../../support/errors.js';
import { isLoopback } from '../../support/loopback.js';
import { escapeControls, formatBytes, quote } from '../../support/text.js';
import { proxyFor } from '../../support/user-proxy.js';
import { type Answer, getThroughProxy } from './proxied-get.js';

export interface DownloadOptions {
  readonly allowInsecureHttp: boolean;
  readonly maxRedirects: number;
  readonly maxBytes: number;
  /** The option that sets `maxBytes`, if there is one. */
  readonly maxBytesOption?: string;
  /** Where the proxy is set. Default `process.env`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly signal: AbortSignal;
}

type Body = Pick<Answer, 'chunks' | 'totalBytes'>;

export interface Piece {
  readonly chunk: Uint8Array;
  readonly receivedBytes: number;
  readonly totalBytes: number | undefined;
}

const REDIRECTS = [301, 302, 303, 307, 308];

/** Streams a URL or a local file, within limits. */
export async function* download(url: URL, options: DownloadOptions): AsyncGenerator<Piece> {
  const { maxBytes, maxBytesOption, signal } = options;
  const finished = new AbortController();
  const unsubscribe = onAbort(signal, () => finished.abort());
  try {
    signal.throwIfAborted();
    const { chunks, totalBytes } =
      url.protocol === 'file:' ? await openFile(url, finished.signal) : await request(url, options, finished.signal);
    let receivedBytes = 0;
    for await (const chunk of chunks) {
      receivedBytes += chunk.length;
      if (Math.max(receivedBytes, totalBytes ?? 0) > maxBytes) {
        throw limitExceeded(`${describeUrl(url)} is too large`, formatBytes(maxBytes), maxBytesOption);
      }
      yield { chunk, receivedBytes, totalBytes };
    }
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof AcpRegistryError || codeOf(error) === 'invalid_options') throw error;
    // `fetch` says only "fetch failed" or "terminated", and puts the reason in the cause.
    throw downloadFailed(url, messageOf(error instanceof Error && error.cause ? error.cause : error), error);
  } finally {
    unsubscribe();
    finished.abort();
  }
}

async function openFile(url: URL, signal: AbortSignal): Promise<Body> {
  const file = await open(url);
  const { size } = await file.stat();
  return { chunks: file.createReadStream({ signal }), totalBytes: size || undefined };
}

async function request(start: URL, options: DownloadOptions, signal: AbortSignal): Promise<Body> {
  let url = start;
  for (let redirects = 0; redirects <= options.maxRedirects; redirects++) {
    checkUrl(url, options.allowInsecureHttp);
    // Another machine's proxy cannot reach a server on this one.
    const isLocal = isLoopback(url.hostname.replace(/^\[|\]$/g, ''));
    const proxy = isLocal ? undefined : proxyFor(url, options.env ?? process.env);
    const answer = await get(url, proxy, signal);
    const { status, location } = answer;
    if (status === 200) return answer;
    if (!REDIRECTS.includes(status) || !location) throw downloadFailed(url, `HTTP status ${status}${through(proxy)}`);
    url = new URL(location, url);
  }
  throw downloadFailed(start, `more than ${options.maxRedirects} redirects (maxRedirects)`);
}

async function get(url: URL, proxy: string | undefined, signal: AbortSignal): Promise<Answer> {
  // A checksum is of the file as published, so the server must not encode it.
  const settings = { headers: { 'accept-encoding': 'identity' }, signal };
  if (proxy) {
    return getThroughProxy(url, proxy, settings).catch((cause: unknown) => {
      throw downloadFailed(url, messageOf(cause) + through(proxy), cause);
    });
  }
  const { status, headers, body } = await fetch(url, { ...settings, redirect: 'manual' });
  if (status !== 200) await body?.cancel();
  const totalBytes = Number(headers.get('content-length')) || undefined;
  return { status, location: headers.get('location') ?? undefined, totalBytes, chunks: body ?? [] };
}

/** Names the proxy's host alone, since its URL can hold a password. */
function through(proxy: string | undefined): string {
  return proxy ? `, through the proxy ${new URL(proxy).host}` : '';
}

export function checkUrl(url: URL, allowInsecureHttp: boolean): void {
  const refuse = (reason: string): Error =>
    new AcpRegistryError('registry_url_refused', `${describeUrl(url)} ${reason}.`);
  if (url.username || url.password) throw refuse('has a user name or password, which is not supported');
  if (url.protocol === 'https:') return;
  if (url.protocol !== 'http:') throw refuse('is not an HTTPS URL');
  if (!allowInsecureHttp) throw refuse('is not an HTTPS URL. If you trust the network, set allowInsecureHttp');
}

export function downloadFailed(url: URL, reason: string, cause?: unknown): AcpRegistryError {
  const message = `Could not get ${describeUrl(url)}: ${escapeControls(reason)}. Check the address and try again.`;
  return new AcpRegistryError('registry_download_failed', message, { cause });
}

/** Leaves out the query and the password, which can be secrets. */
export function describeUrl(url: URL): string {
  return quote(`${url.protocol}//${url.host}${url.pathname}`, 400);
}
