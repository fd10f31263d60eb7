// Installs the pinned agents, then runs e2e/agents where nothing but loopback can be reached.
// With `--short`, most agents run only the core scenarios, and older versions are not installed.
// Other arguments go to vitest: `-- codex -t Cancel`.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installAgents, installLocked } from './install-locked.mjs';
import { findIsolation } from './isolation.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const suite = join(root, 'e2e/agents');

if (Number.parseInt(process.versions.node, 10) < 22) {
  fail(`The real agents need Node 22 or later, and this is Node ${process.versions.node}. Put a newer one on PATH.`);
}

const { prefix: isolate, problem } = findIsolation();
if (problem) fail(`${problem}\nThe agents run only inside one.`);
const isShort = process.argv.includes('--short');
const args = process.argv.slice(2).filter((arg) => arg !== '--short');
installAgents();
if (!isShort) installLocked(join(suite, 'older'), ['opencode-oldest']);
const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--root', suite];
// `openSession` hands an agent its own variables, such as an API key or the path of a real profile.
const { PATH, TERM, TMPDIR, CI, NO_COLOR } = process.env;
const ACP_HOST_SHORT_RUN = isShort ? '1' : undefined;
process.exit(run([...isolate, ...vitest, ...args], { PATH, TERM, TMPDIR, CI, NO_COLOR, ACP_HOST_SHORT_RUN }));

function run([command, ...args], env = process.env) {
  return spawnSync(command, args, { cwd: suite, env, stdio: 'inherit' }).status ?? 1;
}

function fail(message) {
  console.error(message);
  process.exit(1);
}
