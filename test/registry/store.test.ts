import { chmodSync, cpSync, mkdirSync, rmdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openAcpInstallationStore } from 'acp-host/registry/node';
import { describe, expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { PROGRAM, tar } from './archives.js';
import { coded, dataFolders, entry, localArchive, openStore, planOf, runInstalled } from './catalogs.js';
import { startHost } from './processes.js';

const demo = { id: 'demo' };

async function installed() {
  const store = await openStore();
  const files = [
    { path: 'agent', content: PROGRAM },
    { path: 'lib/data', content: 'abc' },
    { path: 'link', link: 'agent' },
  ];
  const plan = planOf(entry(localArchive('a.tar', tar(files))));
  const { directory, installationId } = await store.install(plan);
  return { store, plan, installationId, file: (path) => join(directory, path) };
}

describe('a changed file', () => {
  function rewriteUnseen(path) {
    writeFileSync(path, 'abd');
    utimesSync(path, 0, 0);
  }
  function relink(path) {
    rmSync(path);
    symlinkSync('lib/data', path);
  }

  test.each([
    ['of the same size and date', 'lib/data', rewriteUnseen, 'modified'],
    ['that is gone', 'lib/data', rmSync, 'missing'],
    ['that can no longer run', 'agent', (path) => chmodSync(path, 0o644), 'modified'],
    ['that links elsewhere', 'link', relink, 'modified'],
  ])('%s stops a launch, until it is installed anew', async (_name, path, alter, change) => {
    const { store, plan, file } = await installed();
    alter(file(path));
    await expect(runInstalled(store)).rejects.toMatchObject(coded('registry_installation_changed', path));
    await expect(store.install(plan)).rejects.toMatchObject(coded('registry_installation_changed'));
    expect(await store.verify(demo)).toEqual([{ path, change }]);

    await store.remove(demo);
    await store.install(plan);
    expect(await runInstalled(store)).toBe('hello');
  });

  test('that was added is found only by a full verification', async () => {
    const { store, file } = await installed();
    writeFileSync(file('lib/log'), '');
    mkdirSync(file('__pycache__'));
    writeFileSync(file('__pycache__/a.pyc'), '');
    expect(await runInstalled(store)).toBe('hello');
    expect(await store.verify(demo)).toEqual([{ path: 'lib/log', change: 'added' }]);
  });

  test('is not seen in a faithful copy of the store', async () => {
    const { store } = await installed();
    const root = temporaryFolder();
    cpSync(store.root, root, { recursive: true, verbatimSymlinks: true });
    expect(await runInstalled(await openAcpInstallationStore({ root }))).toBe('hello');
  });
});

describe('a reference', () => {
  test('prevents removal until the last is released', async () => {
    const { store } = await installed();
    const [first, second] = [await store.acquire(demo), await store.acquire(demo)];
    await store.release(first);
    await store.release(first);
    await expect(store.resolveLaunch(first)).rejects.toMatchObject(coded('registry_reference_released'));
    await expect(store.remove(demo)).rejects.toMatchObject(coded('registry_installation_in_use', second.referenceId));

    await store.release(second);
    await store.remove(demo);
    expect(dataFolders(store)).toEqual([]);
    await expect(store.remove(demo)).rejects.toMatchObject(coded('registry_not_installed'));
  });

  test('whose owner died stays until it is cleared', async () => {
    const { store } = await installed();
    const { pid, kill } = await startHost('hold', store.root, 'demo');
    expect(await store.listReferences(demo)).toMatchObject([{ pid, owner: 'alive' }]);
    await kill();
    await expect(store.remove(demo)).rejects.toMatchObject(coded('registry_installation_in_use', `${pid}, dead`));

    const [held] = await store.listReferences(demo);
    await store.release(held);
    expect(await store.remove(demo)).toMatchObject({ version: '1.0.0' });
  });

  test('and a removal never both succeed', async () => {
    const { store, plan } = await installed();
    for (let headStart = 0; headStart < 12; headStart++) {
      await store.install(plan);
      const acquiring = store.acquire(demo);
      const removing = (async () => {
        for (let step = 0; step < headStart; step++) await store.list();
        return store.remove(demo);
      })();
      const [acquired, removed] = await Promise.allSettled([acquiring, removing]);
      if (acquired.status === 'rejected') {
        expect([acquired.reason.code, removed.status]).toEqual(['registry_not_installed', 'fulfilled']);
      } else {
        expect(removed.reason.code).toBe('registry_installation_in_use');
        await store.release(acquired.value);
      }
    }
  });

  test('cannot name a path', async () => {
    const { store } = await installed();
    const reference = { ...(await store.acquire(demo)), referenceId: '../../receipt.json' };
    await expect(store.release(reference)).rejects.toMatchObject(coded('invalid_options', 'referenceId'));
  });
});

test('versions stand side by side, and a bare ID means the highest', async () => {
  const store = await openStore();
  expect(await store.list()).toEqual([]);
  for (const version of ['1.10.0', '1.9.0']) {
    await store.install(planOf(entry(localArchive('a', PROGRAM, { args: [version] }), { version })));
  }
  expect(await runInstalled(store)).toBe('hello 1.10.0');
  expect(await runInstalled(store, { id: 'demo', version: '1.9.0' })).toBe('hello 1.9.0');
});

test('a removal that was cut short after its first step leaves room for a new installation', async () => {
  const { store, plan, installationId } = await installed();
  rmdirSync(join(store.root, 'installed/demo@1.0.0', installationId));
  expect(await store.list()).toEqual([]);
  await store.install(plan);
  expect(await runInstalled(store)).toBe('hello');
});

test.each([
  ['{"formatVersion":1', 'install it again'],
  ['{"formatVersion":1}', 'damaged'],
  ['{"formatVersion":2}', 'Upgrade'],
])('the receipt %s is reported, and its agent can still be removed', async (content, message) => {
  const { store, file } = await installed();
  writeFileSync(file('../receipt.json'), content);
  await expect(runInstalled(store)).rejects.toMatchObject(coded('registry_record_unreadable', message));
  await store.remove(demo);
  expect(dataFolders(store)).toEqual([]);
});
