import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openAcpInstallationStore } from 'acp-host/registry/node';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { PROGRAM, tarGz } from './archives.js';
import {
  binary,
  coded,
  dataFolders,
  entry,
  localArchive,
  openStore,
  planOf,
  redirectTo,
  runInstalled,
  serve,
  sha256,
} from './catalogs.js';
import { startHost } from './processes.js';

const archive = tarGz([{ path: 'agent', content: PROGRAM }]);
const insecure = { allowInsecureHttp: true };

async function served(route = archive, fields = {}) {
  const server = await serve({ '/a%2B1.tar.gz': redirectTo('/file'), '/file': route });
  const distribution = binary({ archive: `${server.url}/a%2B1.tar.gz`, sha256: sha256(archive), ...fields });
  return { ...server, plan: planOf(entry(distribution)) };
}

test('an agent is downloaded once, with progress, and then runs with no network', async () => {
  const { plan, requests, close } = await served();
  const store = await openStore();
  await expect(store.install(plan)).rejects.toMatchObject(coded('registry_url_refused'));

  const progress = [];
  const receipt = await store.install(plan, { ...insecure, onProgress: (step) => progress.push(step) });
  expect(receipt).toMatchObject({ id: 'demo', version: '1.0.0', plan, archiveSha256: sha256(archive) });
  const whole = { doneBytes: archive.length, totalBytes: archive.length };
  expect(progress).toEqual([{ phase: 'download', ...whole }, { phase: 'unpack', ...whole }, { phase: 'record' }]);

  await close();
  expect(await store.install(JSON.parse(JSON.stringify(plan)))).toEqual(receipt);
  expect(await runInstalled(store)).toBe('hello');
  expect(requests).toEqual(['/a%2B1.tar.gz', '/file']);
});

test('a missing checksum needs consent, and the one that was seen is recorded', async () => {
  const { plan, requests } = await served(archive, { sha256: undefined });
  const store = await openStore();
  await expect(store.install(plan, insecure)).rejects.toMatchObject(coded('registry_checksum_missing'));
  expect(requests).toEqual([]);
  await store.install(plan, { ...insecure, allowMissingChecksum: true });
  expect(await store.read({ id: 'demo' })).toMatchObject({ archiveSha256: sha256(archive) });
});

const half = (response, then = () => {}) =>
  response.writeHead(200, { 'content-length': archive.length }).write(archive.subarray(0, 40), then);

test.each([
  ['a wrong checksum', tarGz([{ path: 'agent' }]), {}, coded('registry_checksum_mismatch', sha256(archive))],
  ['an HTTP error', (_, response) => response.writeHead(503).end(), {}, coded('registry_download_failed', '503')],
  [
    'a cut connection',
    (_, response) => half(response, () => response.destroy()),
    {},
    coded('registry_download_failed'),
  ],
  ['a stall', (_, response) => half(response), { stallTimeoutMs: 50 }, coded('registry_download_failed', 'stall')],
  [
    'a timeout',
    (_, response) => half(response),
    { installTimeoutMs: 50 },
    coded('registry_limit_exceeded', 'too long'),
  ],
  ['too large a download', archive, { maxDownloadBytes: 50 }, coded('registry_limit_exceeded', 'maxDownloadBytes')],
])('%s leaves nothing behind', async (_name, route, limits, error) => {
  const { plan } = await served(route);
  const store = await openStore(limits);
  await expect(store.install(plan, { ...insecure, allowMissingChecksum: true })).rejects.toMatchObject(error);
  expect(await store.list()).toEqual([]);
  expect(dataFolders(store)).toEqual([]);
});

test.each(['download', 'unpack', 'record'])('an abort in the %s phase leaves nothing behind', async (phase) => {
  const { plan } = await served();
  const store = await openStore();
  const controller = new AbortController();
  const onProgress = (step) => step.phase === phase && controller.abort('stop');
  await expect(store.install(plan, { ...insecure, onProgress, signal: controller.signal })).rejects.toBe('stop');
  expect(dataFolders(store)).toEqual([]);
});

test.each(['download', 'record'])(
  'a kill in the %s phase publishes nothing, and is cleaned up after',
  async (phase) => {
    const { plan } = await served();
    const store = await openStore();
    const host = await startHost('install', store.root, JSON.stringify(plan), phase);
    await store.install(planOf(entry(localArchive('other', PROGRAM), { id: 'other' })));
    expect(dataFolders(store)).toHaveLength(2);

    await host.kill();
    await expect(store.acquire({ id: 'demo' })).rejects.toMatchObject(coded('registry_not_installed'));
    await store.install(plan, insecure);
    expect(await runInstalled(store)).toBe('hello');
    expect(dataFolders(store).sort()).toEqual((await store.list()).map((found) => found.installationId).sort());
  },
);

test('two processes that install at once get the same installation', async () => {
  const waiting = [];
  const { plan } = await served((_request, response) => {
    if (waiting.push(response) === 2) for (const held of waiting) held.end(archive);
  });
  const store = await openStore();
  const [other, ours] = await Promise.all([
    startHost('install', store.root, JSON.stringify(plan)),
    store.install(plan, insecure),
  ]);
  expect(other.line).toBe(ours.installationId);
  expect(dataFolders(store)).toEqual([ours.installationId]);
  expect(await runInstalled(store)).toBe('hello');
});

test('an altered plan, one for another platform, and a second plan for a version are refused', async () => {
  const store = await openStore();
  const plan = planOf(entry(localArchive('a', PROGRAM)));
  const altered = { ...plan, distribution: { ...plan.distribution, args: ['--yolo'] } };
  await expect(store.install(altered)).rejects.toMatchObject(coded('registry_plan_invalid', 'digest'));
  const foreign = planOf(entry({ npx: { package: 'demo' } }), { target: 'plan9-mips' });
  await expect(store.install(foreign, { env: {} })).rejects.toMatchObject(coded('registry_plan_invalid', 'plan9-mips'));

  await store.install(plan);
  await expect(store.install(planOf(entry(localArchive('b', 'other'))))).rejects.toMatchObject(
    coded('registry_version_conflict'),
  );
  expect(await runInstalled(store)).toBe('hello');
});

test('a store that cannot be written is named in the error', async () => {
  const root = join(temporaryFolder(), 'file');
  writeFileSync(root, '');
  const store = await openAcpInstallationStore({ root });
  await expect(store.install(planOf(entry(localArchive('a', PROGRAM))))).rejects.toMatchObject(
    coded('registry_store_failed', root),
  );
});
