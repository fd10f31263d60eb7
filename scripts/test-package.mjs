// Installs the package in empty folders, from a tarball and from a git URL, and uses it there as a stranger would.
// The git install sees only what is committed.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { checkBundles } from './check-bundles.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
const entryPoints = Object.keys(manifest.exports)
  .filter((path) => path !== './package.json')
  .map((path) => join('acp-host', path));
const needsTemporal = (name) => name.includes('/temporal');
const canBeBundled = (name) => !needsTemporal(name) && name !== 'acp-host/testing';

const MAX_INSTALLED_MB = 35;

const scratch = mkdtempSync(join(tmpdir(), 'acp-host-package-'));
try {
  run(root, 'npx', 'publint', '--strict');
  run(root, 'npm', 'pack', '--silent', '--pack-destination', scratch);
  tryInstall('tarball', join(scratch, `acp-host-${manifest.version}.tgz`));
  await checkBundles(join(scratch, 'tarball'), entryPoints.filter(canBeBundled));
  console.log('Bundled as ESM and as CJS: a host ran a turn with a tool, and left nothing behind after SIGKILL.');
  tryInstall('git', `git+${pathToFileURL(root)}#${run(root, 'git', 'rev-parse', 'HEAD').trim()}`);
} finally {
  rmSync(scratch, { recursive: true });
}

function tryInstall(name, source) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  install(folder, source);
  const megabytes = Number.parseInt(run(folder, 'du', '-sk', 'node_modules'), 10) / 1024;
  assert(megabytes <= MAX_INSTALLED_MB, `The install takes ${megabytes} MB`);
  const { components } = JSON.parse(readFileSync(join(folder, 'node_modules/acp-host/dist/bundled.cdx.json'), 'utf8'));
  for (const { name } of components) assert(!existsSync(join(folder, 'node_modules', name)), `${name} is there twice`);
  install(folder, `@types/node@${manifest.devDependencies['@types/node']}`);

  const agent = 'node node_modules/acp-host/examples/demo-agent.js';
  run(
    folder,
    'node_modules/.bin/acp-host',
    'run',
    '--command',
    agent,
    '--permissions',
    'edits',
    '--format',
    'quiet',
    'Hi',
  );
  assert.match(readFileSync(join(folder, 'greeting.txt'), 'utf8'), /Hello/);

  for (const name of ['node_modules', '.data'])
    assert(!existsSync(join(folder, 'node_modules/acp-host/examples/web', name)), `The package holds ${name}`);
  assert(!existsSync(join(folder, 'node_modules/@temporalio')), 'Temporal must stay optional');
  importAll(
    folder,
    entryPoints.filter((entry) => !needsTemporal(entry)),
  );
  const peers = Object.keys(manifest.peerDependencies ?? {}).filter((peer) => peer in manifest.devDependencies);
  install(folder, ...peers.map((peer) => `${peer}@${manifest.devDependencies[peer]}`));
  importAll(folder, entryPoints.filter(needsTemporal));
  console.log(
    `From the ${name} (${megabytes.toFixed(1)} MB): the command ran a turn, and ${entryPoints.length} entry points load with their types.`,
  );
}

function importAll(folder, names) {
  const source = names.map((name, index) => `export * as entry${index} from '${name}';\n`).join('');
  writeFileSync(join(folder, 'all.ts'), source);
  // Temporal's own declarations are not ours to check.
  const libraries = names.some(needsTemporal) ? ['--skipLibCheck'] : [];
  const tsc = join(root, 'node_modules/.bin/tsc');
  run(folder, tsc, '--strict', '--module', 'nodenext', '--types', 'node', ...libraries, 'all.ts');
  run(folder, process.execPath, 'all.js');
}

function install(folder, ...packages) {
  run(folder, 'npm', 'install', '--no-audit', '--no-fund', ...packages);
}

function run(cwd, command, ...args) {
  return execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] });
}
