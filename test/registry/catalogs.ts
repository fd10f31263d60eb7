import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createAcpInstallPlan, currentAcpTarget, parseAcpRegistrySnapshot } from 'acp-host/registry';
import { openAcpInstallationStore } from 'acp-host/registry/node';
import { expect, onTestFinished } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
export const coded = (code, message = '') => ({ code, message: expect.stringContaining(message) });

export const entry = (distribution, fields = {}) => ({
  id: 'demo',
  name: 'Demo',
  version: '1.0.0',
  description: 'An agent for tests',
  distribution,
  ...fields,
});
export const binary = (fields) => ({ binary: { [currentAcpTarget()]: { cmd: './agent', ...fields } } });
export const catalog = (...agents) => JSON.stringify({ version: '1.0.0', agents, extensions: [] });

export function planOf(agent, options = {}) {
  const snapshot = parseAcpRegistrySnapshot({ content: catalog(agent), source: 'file:///catalog.json' });
  return createAcpInstallPlan(snapshot, { id: agent.id, ...options });
}

/** A binary distribution whose archive is a local file with the right checksum. */
export function localArchive(name, bytes, fields = {}) {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, bytes);
  return binary({ archive: pathToFileURL(path).href, sha256: sha256(bytes), ...fields });
}

export function openStore(limits = {}) {
  return openAcpInstallationStore({ root: join(temporaryFolder(), 'store'), limits });
}

/** Everything in the store that takes space, published or not. */
export function dataFolders({ root }) {
  return existsSync(join(root, 'data')) ? readdirSync(join(root, 'data')) : [];
}

/** Starts an installed agent as a host would, and returns what it printed. */
export async function runInstalled(store, name = { id: 'demo' }) {
  const reference = await store.acquire(name);
  try {
    const { executable, args, env } = await store.resolveLaunch(reference);
    return execFileSync(executable, args, { env, encoding: 'utf8' }).trim();
  } finally {
    await store.release(reference);
  }
}

/** A loopback server. A route is a body, or a request handler. */
export async function serve(routes) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    const route = routes[request.url];
    if (typeof route === 'function') route(request, response);
    else
      response
        .writeHead(route === undefined ? 404 : 200, { 'content-length': Buffer.byteLength(route ?? '') })
        .end(route);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(async () => void (await close()));
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

export const redirectTo = (location) => (_request, response) => response.writeHead(302, { location }).end();
