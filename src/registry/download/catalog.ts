import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as z from 'zod';
import { defaultFolders } from '../../installations/default-folders.js';
import { AcpRegistryError } from '../../installations/errors.js';
import { readRecord, writeRecord } from '../../installations/records.js';
import { ignore } from '../../support/cleanup.js';
import { withDeadline } from '../../support/deadline.js';
import { sha256 } from '../../support/digest.js';
import { invalidOptions } from '../../support/errors.js';
import { integerLimit, parseOptions } from '../../support/options.js';
import { type AcpRegistrySnapshot, MAX_CATALOG_BYTES, parseAcpRegistrySnapshot } from '../catalog/snapshot.js';
import { checkUrl, download, downloadFailed } from './download.js';

/** Where to get a catalog, and within what bounds. */
export interface AcpRegistryFetchOptions {
  /** A URL or the path of a file. Default: the public ACP registry. */
  readonly source?: string | URL;
  /** Where the last good copy of each remote catalog is kept, or `false` to keep and use none. */
  readonly cacheDirectory?: string | false;
  readonly allowInsecureHttp?: boolean;
  /** Default 15,000. */
  readonly timeoutMs?: number;
  /** Default 5. */
  readonly maxRedirects?: number;
  readonly signal?: AbortSignal;
}

/** A catalog, from its source or from the cache. */
export interface FetchedAcpRegistrySnapshot extends AcpRegistrySnapshot {
  /** Present when the source failed, and this is the last good copy. */
  readonly stale?: { readonly fetchedAt: string; readonly reason: string };
}

const PUBLIC_REGISTRY = 'https://cdn.agentclientprotocol.com/registry/v1/latest/registry.json';

const optionsSchema = z.strictObject({
  source: z.union([z.string().min(1), z.instanceof(URL)]).default(PUBLIC_REGISTRY),
  cacheDirectory: z.union([z.string().min(1), z.literal(false)]).default(() => defaultFolders().catalogs),
  allowInsecureHttp: z.boolean().default(false),
  timeoutMs: integerLimit(1, 3_600_000, 15_000),
  maxRedirects: integerLimit(0, 20, 5),
  signal: z.instanceof(AbortSignal).optional(),
});

const copySchema = z.object({ formatVersion: z.literal(1), fetchedAt: z.iso.datetime(), content: z.string() });

/** Fetches and parses a catalog. If a remote one is unreachable or unreadable, its cached copy is used. */
export async function fetchAcpRegistrySnapshot(
  options: AcpRegistryFetchOptions = {},
): Promise<FetchedAcpRegistrySnapshot> {
  const settings = parseOptions(optionsSchema, options, 'catalog options');
  const { cacheDirectory, allowInsecureHttp } = settings;
  const url = toUrl(settings.source);
  const remote = url.protocol !== 'file:';
  if (remote) checkUrl(url, allowInsecureHttp);
  const copyPath = remote && cacheDirectory && join(cacheDirectory, `${sha256(url.href)}.json`);

  try {
    const content = await read(url, settings);
    const snapshot = parseAcpRegistrySnapshot({ content, source: url.href });
    // A cache that cannot be written is no reason to refuse a good catalog.
    if (copyPath) await keepCopy(copyPath, content).catch(ignore);
    return snapshot;
  } catch (error) {
    if (!copyPath || !(error instanceof AcpRegistryError)) throw error;
    return readCopy(copyPath, url, error.message).catch(() => Promise.reject(error));
  }
}

function toUrl(source: string | URL): URL {
  if (source instanceof URL) return source;
  if (!/^[a-z][a-z0-9+.-]+:\/\//i.test(source)) return pathToFileURL(source);
  if (URL.canParse(source)) return new URL(source);
  throw invalidOptions('Invalid catalog options: source: Expected a URL or the path of a file');
}

function read(url: URL, settings: z.output<typeof optionsSchema>): Promise<Buffer> {
  const { timeoutMs } = settings;
  const timeout = { ms: timeoutMs, error: () => downloadFailed(url, `it took over ${timeoutMs} ms (timeoutMs)`) };
  return withDeadline({ signals: [settings.signal], timeout }, async (signal) => {
    const chunks: Uint8Array[] = [];
    for await (const { chunk } of download(url, { ...settings, maxBytes: MAX_CATALOG_BYTES, signal }))
      chunks.push(chunk);
    return Buffer.concat(chunks);
  });
}

async function keepCopy(path: string, content: Buffer): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeRecord(path, { fetchedAt: new Date().toISOString(), content: content.toString() });
}

async function readCopy(path: string, url: URL, reason: string): Promise<FetchedAcpRegistrySnapshot> {
  const { fetchedAt, content } = await readRecord(path, copySchema, 'Delete it.');
  return { ...parseAcpRegistrySnapshot({ content, source: url.href }), stale: { fetchedAt, reason } };
}
