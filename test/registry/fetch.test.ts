import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { fetchAcpRegistrySnapshot } from 'acp-host/registry/node';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { binary, catalog, coded, entry, redirectTo, serve } from './catalogs.js';

const content = catalog(entry(binary({ archive: 'agent.zip' })));
const get = (source, options = {}) =>
  fetchAcpRegistrySnapshot({ source, cacheDirectory: false, allowInsecureHttp: true, ...options });

test('a catalog in a file may name archives beside it', async () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'my #1.json'), content);
  const { entries } = await get(join(folder, 'my #1.json'));
  expect(entries[0].distributions[0].archive).toBe(pathToFileURL(join(folder, 'agent.zip')).href);
  await expect(get(join(folder, 'none.json'))).rejects.toMatchObject(coded('registry_download_failed', 'ENOENT'));
  await expect(get(folder)).rejects.toMatchObject(coded('registry_download_failed', 'EISDIR'));
});

test('plain HTTP is refused before any request, unless it is allowed', async () => {
  const { url, requests } = await serve({ '/': content });
  await expect(get(url, { allowInsecureHttp: undefined })).rejects.toMatchObject(coded('registry_url_refused'));
  expect(requests).toEqual([]);
  expect((await get(url)).entries).toHaveLength(1);
});

test('redirects are followed up to a limit, and never to a file', async () => {
  const path = join(temporaryFolder(), 'registry.json');
  writeFileSync(path, content);
  const routes = { '/a': redirectTo('/b'), '/b': redirectTo('/c'), '/c': content };
  const { url } = await serve({ ...routes, '/file': redirectTo(pathToFileURL(path).href) });
  expect((await get(`${url}/a`, { maxRedirects: 2 })).entries).toHaveLength(1);
  await expect(get(`${url}/a`, { maxRedirects: 1 })).rejects.toMatchObject(
    coded('registry_download_failed', 'redirects'),
  );
  await expect(get(`${url}/file`)).rejects.toMatchObject(coded('registry_url_refused'));
});

test('an endless or silent server is given up on', async () => {
  const { url } = await serve({
    '/silent': (_request, response) => response.write('{'),
    '/endless': (_request, response) => {
      const more = () => response.write(Buffer.alloc(2 ** 20, ' '));
      response.on('drain', more);
      more();
    },
  });
  await expect(get(`${url}/endless`)).rejects.toMatchObject(coded('registry_limit_exceeded', '8 MiB'));
  await expect(get(`${url}/silent`, { timeoutMs: 50 })).rejects.toMatchObject(
    coded('registry_download_failed', 'timeoutMs'),
  );
});

test('an error shows neither a query nor a password', async () => {
  const { url } = await serve({});
  for (const source of [`${url}/?token=hunter2`, url.replace('//', '//me:hunter2@')]) {
    await expect(get(source)).rejects.toMatchObject({ message: expect.not.stringContaining('hunter2') });
  }
});

test('the last good copy serves when the source is broken or gone, and says so', async () => {
  const routes = { '/': content };
  const { url, close } = await serve(routes);
  const options = { cacheDirectory: temporaryFolder() };
  const fresh = await get(url, options);
  expect(fresh.stale).toBeUndefined();

  routes['/'] = '<html>Sign in to the Wi-Fi</html>';
  expect(await get(url, options)).toMatchObject({ ...fresh, stale: { reason: expect.stringContaining('not JSON') } });
  await close();
  expect(await get(url, options)).toMatchObject({
    ...fresh,
    stale: { reason: expect.stringContaining('Could not get') },
  });
  await expect(get(`${url}/other`, options)).rejects.toMatchObject(coded('registry_download_failed'));
  await expect(get(url, { ...options, signal: AbortSignal.abort('stop') })).rejects.toBe('stop');
});
