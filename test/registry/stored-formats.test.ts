// The samples were written by the first release of each format. They are never edited: a new format gets new ones.
import { copyFileSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { fetchAcpRegistrySnapshot, openAcpInstallationStore } from 'acp-host/registry/node';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { runInstalled, serve, sha256 } from './catalogs.js';

const sample = (name) => new URL(`samples/${name}`, import.meta.url);

test('a store of format 1 opens, with its receipt, file list and reference', async () => {
  const root = temporaryFolder();
  cpSync(sample('store-1'), root, { recursive: true });
  const store = await openAcpInstallationStore({ root });
  const name = { id: 'demo', version: '1.0.0' };
  expect(await store.read(name)).toMatchObject({ plan: { ...name, distribution: { format: 'raw' } } });
  expect(await store.verify(name)).toEqual([]);
  expect(await runInstalled(store)).toBe('hello --acp there');
  expect(await store.listReferences(name)).toMatchObject([{ pid: 4242, owner: 'unknown' }]);
});

test('a cached catalog of format 1 serves', async () => {
  const source = `${(await serve({})).url}/registry.json`;
  const cacheDirectory = temporaryFolder();
  copyFileSync(sample('cached-catalog-1.json'), join(cacheDirectory, `${sha256(source)}.json`));
  const snapshot = await fetchAcpRegistrySnapshot({ source, cacheDirectory, allowInsecureHttp: true });
  expect(snapshot).toMatchObject({ entries: [{ id: 'demo' }], stale: { fetchedAt: expect.stringMatching(/^20/) } });
});
