import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createSecureServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { machine } from '../../cli/command.js';
import { binary, catalog, coded, entry, openStore, planOf, sha256 } from '../../registry/catalogs.js';
import { temporaryFolder } from '../../testing/temporary-folder.js';
import { SECRET, serve } from '../sandbox/lab.js';

/** Where test/isolated/hosts leads `other.test`. No name under `hidden.test` resolves, so only a proxy can reach it. */
const NAMED = '127.0.0.2';
const PROGRAM = '#!/bin/sh\n';
const planAt = (archive) => planOf(entry(binary({ archive, sha256: sha256(PROGRAM) })));

/** A proxy of the user's. `onTunnel` gets the socket of each CONNECT. */
async function serveProxy(onTunnel) {
  const { server, port } = await serve();
  const tunnels = [];
  server.on('connect', ({ url, headers }, socket) => {
    tunnels.push({ url, authorization: headers['proxy-authorization'] });
    onTestFinished(() => void socket.destroy());
    onTunnel(socket.on('error', () => {}));
  });
  return { url: `http://me:${SECRET}@127.0.0.1:${port}`, port, tunnels };
}

const tunnelTo = (port) => (socket) => {
  const onward = connect(port, NAMED, () => socket.write('HTTP/1.1 200 OK\r\n\r\n')).on('error', () => {});
  socket.pipe(onward).pipe(socket);
};
const refuse = (socket) => socket.end('HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n');

test('the catalog and the archive go through HTTPS_PROXY, and a redirect to a host in NO_PROXY does not', async () => {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(temporaryFolder(), name));
  const flags = '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext';
  const names = 'subjectAltName=DNS:hidden.test,DNS:other.test';
  execFileSync('openssl', ['req', ...flags.split(' '), names, '-keyout', key, '-out', cert], { stdio: 'ignore' });
  const content = catalog(entry(binary({ archive: 'moved', sha256: sha256(PROGRAM) })));
  const { port, requests } = await serve({
    host: NAMED,
    create: (listener) => createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) }, listener),
    respond({ url }, response) {
      if (url === '/') response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(content));
      else if (url === '/moved') response.writeHead(302, { location: `https://other.test:${port}/agent` }).end();
      else response.end(PROGRAM);
    },
  });
  const proxy = await serveProxy(tunnelTo(port));
  const install = (env) => machine(env).run(['agents', 'install', 'demo', '--registry', 'https://hidden.test/']);

  const env = { HTTPS_PROXY: proxy.url, NO_PROXY: 'example.test, other.test' };
  expect(await install({ ...env, NODE_EXTRA_CA_CERTS: cert })).toMatchObject({ status: 0 });
  const tunnel = { url: 'hidden.test:443', authorization: `Basic ${btoa(`me:${SECRET}`)}` };
  expect(proxy.tunnels).toEqual([tunnel, tunnel]);
  expect(requests.map(({ url }) => url)).toEqual(['/', '/moved', '/agent']);
  expect(JSON.stringify(requests)).not.toContain('authorization');
  expect(await install(env)).toMatchObject({ status: 1, stderr: expect.stringContaining('certificate') });
});

test('a proxy that refuses or is no URL is named, without its password, and this machine needs none', async () => {
  const proxy = await serveProxy(refuse);
  const store = await openStore();
  const plan = planAt('https://hidden.test/agent');
  const errors = await Promise.all(
    [proxy.url, `http://me:${SECRET}@[`].map((url) =>
      store.install(plan, { env: { https_proxy: url } }).catch((error) => error),
    ),
  );
  expect(errors).toMatchObject([
    coded('registry_download_failed', `HTTP status 403, through the proxy 127.0.0.1:${proxy.port}`),
    coded('invalid_options', 'HTTPS_PROXY'),
  ]);
  expect(errors.join()).not.toContain(SECRET);

  const { port } = await serve({ respond: (_request, response) => response.end(PROGRAM) });
  const options = { env: { ALL_PROXY: proxy.url }, allowInsecureHttp: true };
  expect(await store.install(planAt(`http://127.0.0.1:${port}/agent`), options)).toMatchObject({ id: 'demo' });
});

test('a proxy that never answers is given up, and its connection closed', async () => {
  let closed = false;
  const proxy = await serveProxy((socket) => socket.resume().on('end', () => (closed = true)));
  const store = await openStore({ stallTimeoutMs: 1500 });
  await expect(
    store.install(planAt('https://hidden.test/agent'), { env: { HTTPS_PROXY: proxy.url } }),
  ).rejects.toMatchObject(coded('registry_download_failed', 'stallTimeoutMs'));
  await expect.poll(() => closed).toBe(true);
});

test('a download that is cut short behind a proxy fails', async () => {
  const { port } = await serve({
    host: NAMED,
    respond: (_request, response) =>
      response.writeHead(200, { 'content-length': 100 }).write('half', () => response.destroy()),
  });
  const proxy = await serveProxy(tunnelTo(port));
  const options = { env: { HTTP_PROXY: proxy.url }, allowInsecureHttp: true, allowMissingChecksum: true };
  const installing = (await openStore()).install(planOf(entry(binary({ archive: 'http://hidden.test/a' }))), options);
  await expect(installing).rejects.toMatchObject(coded('registry_download_failed'));
});

test('npm uses the proxy, and uv is given it', async () => {
  const proxy = await serveProxy(refuse);
  const bin = temporaryFolder();
  writeFileSync(join(bin, 'uv'), '#!/bin/sh\necho "$HTTPS_PROXY $NO_PROXY" > "$HOME/seen"; exit 1\n', { mode: 0o755 });
  const { home, run } = machine({
    PATH: `${bin}:${process.env.PATH}`,
    HTTPS_PROXY: proxy.url,
    NO_PROXY: 'other.test',
    npm_config_registry: 'https://npm.hidden.test/',
    npm_config_globalconfig: join(bin, 'none'),
    npm_config_fetch_retries: '0',
  });
  const kinds = ['npx', 'uvx'];
  const registry = join(home, 'registry.json');
  writeFileSync(registry, catalog(...kinds.map((id) => entry({ [id]: { package: 'demo' } }, { id }))));
  await Promise.all(kinds.map((id) => run(['agents', 'install', id, '--registry', registry])));
  expect(proxy.tunnels[0]).toMatchObject({ url: 'npm.hidden.test:443' });
  expect(readFileSync(join(home, 'seen'), 'utf8')).toBe(`${proxy.url} other.test\n`);
});
