// Installs the Temporal worker and this package into e2e/fleet, then runs its tests against a server on loopback.
// Arguments go to vitest: `npm run test:fleet -- -t approval`. With `--measure`, it prints the cost of a run instead.
import { spawnSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installLocked } from './install-locked.mjs';
import { findIsolation } from './isolation.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const suite = join(root, 'e2e/fleet');
const args = process.argv.slice(2);

if (spawnSync('temporal', ['--version']).error) {
  fail(
    'The fleet tests need the `temporal` command on PATH. Install the Temporal CLI: on conda-forge, temporalio-cli.',
  );
}
// Some workers run agents in the sandbox, whose tests must reach nothing but loopback.
const { prefix, problem } = findIsolation();
if (problem) fail(problem);
installLocked(suite);
installOurselves();
const vitest = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--root', suite, ...args];
process.exit(run([...prefix, process.execPath, ...(args.includes('--measure') ? ['measure.mjs'] : vitest)]));

/** A copy, not a link, so that it finds the same Temporal packages as the worker does, as in a user's project. */
function installOurselves() {
  const installed = join(suite, 'node_modules/acp-host');
  rmSync(installed, { recursive: true, force: true });
  for (const name of ['package.json', 'dist']) cpSync(join(root, name), join(installed, name), { recursive: true });
}

function run([command, ...commandArgs]) {
  return spawnSync(command, commandArgs, { cwd: suite, stdio: 'inherit' }).status ?? 1;
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
