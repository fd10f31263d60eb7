// Tests examples/web and the code of docs/web.md in Chromium, where only loopback can be reached.
// Arguments go to vitest: `npm run test:web -- -t approval`.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { installAgents, installLocked } from './install-locked.mjs';
import { findIsolation } from './isolation.mjs';

const root = join(import.meta.dirname, '..');
const [suite, example] = [join(root, 'e2e/web'), join(root, 'examples/web')];

const { prefix: isolate, problem } = findIsolation();
if (problem || Number.parseInt(process.versions.node, 10) < 22) {
  console.error(problem ?? `The AI SDK needs Node 22 or later, and this is Node ${process.versions.node}.`);
  process.exit(1);
}
installLocked(suite);
installLocked(example);
installAgents();
run(join(root, 'node_modules/.bin/tsc'), '-p', example);
run(...isolate, join(root, 'node_modules/.bin/vitest'), 'run', '--root', suite, ...process.argv.slice(2));

function run(command, ...args) {
  // `openSession` hands an agent its own variables, such as an API key or the path of a real profile.
  const { PATH, TERM, TMPDIR, CI, NO_COLOR, SCREENSHOTS } = process.env;
  const env = { PATH, TERM, TMPDIR, CI, NO_COLOR, SCREENSHOTS };
  const { status } = spawnSync(command, args, { cwd: suite, env, stdio: 'inherit' });
  if (status !== 0) process.exit(status ?? 1);
}
