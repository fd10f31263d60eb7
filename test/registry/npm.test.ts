import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { machine } from '../cli/command.js';
import { eventually, living } from '../process/processes.js';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { tarGz } from './archives.js';
import { catalog, coded, dataFolders, entry, openStore, planOf, runInstalled, serve } from './catalogs.js';

const plan = planOf(entry({ npx: { package: '@test/demo@1.0.0', args: ['--acp'] } }));

/** A package registry on loopback with two versions of one package, and an environment that knows no other. */
async function publish(postinstall, fields = {}) {
  const routes = {};
  const { url } = await serve(routes);
  const versions = {};
  for (const version of ['1.0.0', '1.0.1']) {
    const manifest = {
      name: '@test/demo',
      version,
      bin: { other: 'other.js', demo: './cli.js' },
      scripts: { postinstall },
      ...fields,
    };
    const tarball = tarGz([
      { path: 'package/package.json', content: JSON.stringify(manifest) },
      { path: 'package/cli.js', content: `#!/usr/bin/env node\nconsole.log('${version}', process.argv[2]);\n` },
      { path: 'package/other.js' },
    ]);
    routes[`/${version}.tgz`] = tarball;
    const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
    versions[version] = { ...manifest, dist: { tarball: `${url}/${version}.tgz`, integrity } };
  }
  routes['/@test%2fdemo'] = JSON.stringify({ name: '@test/demo', 'dist-tags': { latest: '1.0.1' }, versions });
  const home = temporaryFolder();
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    npm_config_registry: url,
    npm_config_globalconfig: join(home, 'none'),
  };
  return { env, mark: join(home, 'mark') };
}

test('a package is installed at its exact version, without its scripts, and runs with no PATH', async () => {
  const { env, mark } = await publish('echo ran > "$HOME/mark"', { engines: { node: '^18 || >=20.1' } });
  const store = await openStore();
  await store.install(plan, { env });
  expect(await runInstalled(store)).toBe('1.0.0 --acp');
  expect(await store.verify({ id: 'demo' })).toEqual([]);
  expect(existsSync(mark)).toBe(false);
});

test('a script runs if allowed, and is ended with a canceled installation', async () => {
  const { env, mark } = await publish('echo $$ > "$HOME/mark"; exec sleep 40');
  const store = await openStore();
  const controller = new AbortController();
  const installing = store.install(plan, { env, allowScripts: true, signal: controller.signal });
  await eventually(() => expect(readFileSync(mark, 'utf8')).toMatch(/\d\n/));
  const pid = Number(readFileSync(mark, 'utf8'));
  expect(living(pid)).toEqual([pid]);

  controller.abort('stop');
  await expect(installing).rejects.toBe('stop');
  expect(living(pid)).toEqual([]);
  expect(dataFolders(store)).toEqual([]);
});

test('a package whose engines excludes this Node is refused', async () => {
  const { env } = await publish('true', { engines: { node: '>=99' } });
  const store = await openStore();
  await expect(store.install(plan, { env })).rejects.toMatchObject(
    coded('registry_node_unsupported', `needs Node ">=99", and acp-host runs on ${process.versions.node}`),
  );
  expect(dataFolders(store)).toEqual([]);
});

test('a package that was installed with its scripts is not updated without them', async () => {
  const { env } = await publish('true', { engines: { node: 'any version' } });
  const registry = join(env.HOME, 'registry.json');
  const agents = async (action, version, ...flags) => {
    writeFileSync(registry, catalog(entry({ npx: { package: '@test/demo' } }, { version })));
    return machine(env).run(['agents', action, 'demo', '--registry', registry, ...flags]);
  };
  expect(await agents('install', '1.0.0', '--allow-scripts')).toMatchObject({ status: 0 });
  expect(await agents('update', '1.0.1')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--allow-scripts'),
  });
  expect(await agents('update', '1.0.1', '--allow-scripts')).toMatchObject({
    stdout: 'Moved demo from 1.0.0 to 1.0.1.\n',
  });
});

test('a failure of npm comes with its output', async () => {
  const { env } = await publish('true');
  const store = await openStore();
  const error = await store
    .install(planOf(entry({ npx: { package: '@test/demo@2.0.0' } })), { env })
    .catch((thrown) => thrown);
  expect(error).toMatchObject(coded('registry_package_failed', '@test/demo@2.0.0'));
  expect(error.stderr).toContain('ETARGET');
  expect(dataFolders(store)).toEqual([]);
});

test.each([
  ['npx', 'npm'],
  ['uvx', 'uv'],
])('an agent for %s needs %s on PATH', async (kind, tool) => {
  const store = await openStore();
  const installing = store.install(planOf(entry({ [kind]: { package: 'demo' } })), {
    env: { PATH: temporaryFolder() },
  });
  await expect(installing).rejects.toMatchObject(coded('registry_tool_missing', `Put ${tool} on PATH`));
});
