import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { PROGRAM, tar, tarGz, zip } from './archives.js';
import { coded, dataFolders, entry, localArchive, openStore, planOf, runInstalled } from './catalogs.js';

const agent = { path: 'agent', content: PROGRAM };
const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url));

async function expectRefusal(name, bytes, error, limits = {}) {
  const store = await openStore(limits);
  const phases = [];
  const onProgress = ({ phase }) => phases.push(phase);
  await expect(store.install(planOf(entry(localArchive(name, bytes))), { onProgress })).rejects.toMatchObject(error);
  // The limits are checked again then, which would hide an unpacker that has none.
  expect(phases).not.toContain('record');
  expect(await store.list()).toEqual([]);
  expect(dataFolders(store)).toEqual([]);
}

test.each([
  ['a.tar', tar([agent])],
  ['a.tar.gz', tarGz([{ path: './' }, { ...agent, path: './agent' }])],
  ['a.tar.bz2', fixture('agent.tar.bz2')],
  ['a.zip', zip([{ ...agent, mode: 0 }])],
  ['a-linux-amd64', PROGRAM],
])('%s installs, and runs with the arguments and variables of its entry', async (name, bytes) => {
  const store = await openStore();
  await store.install(planOf(entry(localArchive(name, bytes, { args: ['$HOME;'], env: { GREETING: 'there' } }))));
  expect(await runInstalled(store)).toBe('hello $HOME; there');
  expect(await store.verify({ id: 'demo' })).toEqual([]);
});

describe.each([
  ['a.tar.gz', tarGz],
  ['a.zip', zip],
])('in %s', (name, pack) => {
  test('links that stay inside work, and modes are made safe', async () => {
    const store = await openStore();
    const entries = [
      { path: 'lib/' },
      { path: 'lib/v1/real', content: PROGRAM, mode: 0o755 },
      { path: 'lib/v1/helper', mode: 0o6777 },
      { path: 'lib/current', link: 'v1' },
      { path: 'bin/agent', link: '../lib/current/real' },
      { path: 'agent', link: 'bin/agent' },
    ];
    const { directory } = await store.install(planOf(entry(localArchive(name, pack(entries)))));
    expect(await runInstalled(store)).toBe('hello');
    expect(statSync(join(directory, 'lib/v1/helper')).mode & 0o7122).toBe(0o100);
  });

  test.each([
    [{ path: '../escaped' }],
    [{ path: 'a/../../escaped' }],
    [{ path: 'up', link: '..' }],
    [{ path: 'a/up', link: '../../payload' }],
  ])('the entry %j is refused', async (bad) => {
    await expectRefusal(name, pack([agent, bad]), coded('registry_archive_unsafe', bad.path));
  });

  test('nothing is written to an absolute path, or through a link to one', async () => {
    const outside = temporaryFolder();
    const unsafe = coded('registry_archive_unsafe');
    await expectRefusal(name, pack([agent, { path: `${outside}/a` }]), unsafe);
    await expectRefusal(name, pack([agent, { path: 'out', link: outside }, { path: 'out/a' }]), unsafe);
    expect(readdirSync(outside)).toEqual([]);
  });

  test('links that each look harmless cannot climb out together', async () => {
    const here = { path: 'here', link: '.' };
    await expectRefusal(name, pack([agent, here, { path: 'here/up', link: '..' }]), coded('registry_archive_invalid'));

    const store = await openStore();
    const bytes = pack([agent, here, { path: 'up', link: 'here/..' }]);
    const { directory } = await store.install(planOf(entry(localArchive(name, bytes))));
    expect(existsSync(join(directory, 'up/receipt.json'))).toBe(false);
  });

  test('size and count are bounded, and implied folders count', async () => {
    const large = pack([agent, { path: 'large', content: Buffer.alloc(200_000) }]);
    await expectRefusal(name, large, coded('registry_limit_exceeded', 'maxInstalledBytes'), {
      maxInstalledBytes: 100_000,
    });
    const deep = pack([agent, { path: 'a/b/c/d/e' }]);
    await expectRefusal(name, deep, coded('registry_limit_exceeded', 'maxEntries'), { maxEntries: 5 });
  });

  test('names keep their spaces and accents', async () => {
    const store = await openStore();
    await store.install(planOf(entry(localArchive(name, pack([{ ...agent, path: 'é ü' }]), { cmd: 'é ü' }))));
    expect(await runInstalled(store)).toBe('hello');
  });

  test('a missing program is reported', async () => {
    await expectRefusal(name, pack([{ path: 'agent/' }]), coded('registry_executable_missing', '"agent"'));
  });
});

test('a tar may have hard links, but not to the outside, and no devices', async () => {
  const store = await openStore();
  const linked = tar([
    { ...agent, path: 'real' },
    { path: 'agent', type: 'Link', link: 'real' },
  ]);
  await store.install(planOf(entry(localArchive('a.tar', linked))));
  expect(await runInstalled(store)).toBe('hello');

  const unsafe = coded('registry_archive_unsafe');
  await expectRefusal('a.tar', tar([agent, { path: 'b', type: 'Link', link: '../scratch/download' }]), unsafe);
  await expectRefusal('a.tar', tar([agent, { path: 'pipe', type: 'FIFO' }]), unsafe);
});

test('a tar entry that cannot be unpacked is refused, not left out', async () => {
  const sparse = { path: 'model', content: 'abc', type: 'SparseFile' };
  await expectRefusal('a.tar', tar([agent, sparse]), coded('registry_archive_unsafe', 'model'));
});

test('a zip may separate folders with backslashes, but not escape with them', async () => {
  const store = await openStore();
  await store.install(planOf(entry(localArchive('a.zip', zip([{ ...agent, path: 'bin\\a' }]), { cmd: 'bin\\a' }))));
  expect(await runInstalled(store)).toBe('hello');
  await expectRefusal('a.zip', zip([agent, { path: '..\\escaped' }]), coded('registry_archive_unsafe'));
});

test('a bzip2 stream of nothing but padding is stopped at the size limit', async () => {
  const error = coded('registry_limit_exceeded', 'maxInstalledBytes');
  await expectRefusal('a.tar.bz2', fixture('zeros.tar.bz2'), error, { maxInstalledBytes: 100_000 });
});

/** A Zstandard frame of one uncompressed block. Nothing would bound what a compressed one expands to. */
function zstd(bytes) {
  const header = Buffer.from('28b52ffd0058000000', 'hex');
  header.writeUIntLE(bytes.length * 8 + 1, 6, 3);
  return Buffer.concat([header, bytes]);
}

test.each([
  ['zstd.tar', zstd(tar([agent]))],
  ['cut.tar', tar([agent]).subarray(0, 520)],
  ['cut.tar.gz', tarGz([agent]).subarray(0, -6)],
  ['cut.tar.bz2', fixture('agent.tar.bz2').subarray(0, -20)],
  ['cut.zip', zip([agent]).subarray(0, -10)],
  ['page.tar.gz', '<html>Not found</html>'],
  ['page.tar.bz2', '<html>Not found</html>'],
  ['empty.tar.bz2', ''],
  ['crc.zip', zip([{ ...agent, crc: 1 }])],
  ['understated.zip', zip([{ ...agent, size: 3 }])],
])('%s is reported as a broken archive', async (name, bytes) => {
  await expectRefusal(name, bytes, coded('registry_archive_invalid', name));
});
