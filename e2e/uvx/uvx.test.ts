import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openAcpInstallationStore } from 'acp-host/registry/node';
import { expect, test } from 'vitest';
import { tarGz, zip } from '../../test/registry/archives.js';
import { coded, dataFolders, entry, openStore, planOf, runInstalled } from '../../test/registry/catalogs.js';
import { temporaryFolder } from '../../test/testing/temporary-folder.js';

const planFor = (specifier) => planOf(entry({ uvx: { package: specifier, args: ['acp'] } }));

function wheel(version) {
  const info = `demo_agent-${version}.dist-info`;
  return zip([
    { path: 'demo_agent.py', content: `import sys\ndef main():\n    print('${version}', sys.argv[1])\n` },
    { path: `${info}/METADATA`, content: `Metadata-Version: 2.1\nName: demo-agent\nVersion: ${version}\n` },
    { path: `${info}/WHEEL`, content: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' },
    {
      path: `${info}/entry_points.txt`,
      content: '[console_scripts]\nanother = sys:exit\ndemo-agent = demo_agent:main\n',
    },
    { path: `${info}/RECORD` },
  ]);
}

/** Source whose build leaves a mark in HOME, and then hands over a ready wheel. */
function source(version) {
  const name = `demo_agent-${version}-py3-none-any.whl`;
  const backend = [
    'import os, shutil',
    'def build_wheel(folder, *rest, **options):',
    "    open(os.path.expanduser('~/mark'), 'w').close()",
    `    shutil.copy('${name}', folder)`,
    `    return '${name}'`,
  ];
  const project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n';
  const files = { 'pyproject.toml': project, 'backend.py': backend.join('\n'), [name]: wheel(version) };
  return tarGz(Object.entries(files).map(([path, content]) => ({ path: `demo_agent-${version}/${path}`, content })));
}

/** An environment in which uv sees one local folder of packages, and no network. */
function publish() {
  const [home, packages] = [temporaryFolder(), temporaryFolder()];
  for (const version of ['1.0.0', '1.0.1']) {
    writeFileSync(join(packages, `demo_agent-${version}-py3-none-any.whl`), wheel(version));
  }
  writeFileSync(join(packages, 'demo_agent-2.0.0.tar.gz'), source('2.0.0'));
  const settings = join(home, 'uv.toml');
  writeFileSync(
    settings,
    `offline = true\nno-index = true\npython-downloads = "never"\nfind-links = ["${packages}"]\n`,
  );
  return { env: { PATH: process.env.PATH, HOME: home, UV_CONFIG_FILE: settings }, mark: join(home, 'mark') };
}

test.each(['demo-agent==1.0.0', 'Demo_Agent@1.0.0'])(
  '%s is installed exactly, and intact after a run',
  async (name) => {
    const store = await openAcpInstallationStore({ root: join(temporaryFolder(), 'Application Support') });
    await store.install(planFor(name), { env: publish().env });
    expect(await runInstalled(store)).toBe('1.0.0 acp');
    expect(await store.verify({ id: 'demo' })).toEqual([]);
  },
);

test('a package is built from source only if scripts are allowed', async () => {
  const { env, mark } = publish();
  const store = await openStore();
  const plan = planFor('demo-agent==2.0.0');
  await expect(store.install(plan, { env })).rejects.toMatchObject(coded('registry_package_failed'));
  expect(existsSync(mark)).toBe(false);
  expect(dataFolders(store)).toEqual([]);

  await store.install(plan, { env, allowScripts: true });
  expect(existsSync(mark)).toBe(true);
  expect(await runInstalled(store)).toBe('2.0.0 acp');
});

test('a copied environment is refused, because it would run the files of the original', async () => {
  const store = await openStore();
  await store.install(planFor('demo-agent==1.0.0'), { env: publish().env });
  const root = temporaryFolder();
  cpSync(store.root, root, { recursive: true, verbatimSymlinks: true });
  const copy = await openAcpInstallationStore({ root });
  await expect(runInstalled(copy)).rejects.toMatchObject(coded('registry_installation_changed', 'moved'));
});
