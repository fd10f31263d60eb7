// `npm test`. The tests in test/isolated run apart, where nothing but loopback can be reached. Arguments go to vitest.
// The long tests run with `--long`, or if an argument names them.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkSandbox } from 'acp-host';
import { findIsolation } from './isolation.mjs';

/** They try one promise in many combinations, start the command many times, or wait for kills and terminals. */
const LONG_TESTS = [
  'test/changes/patch-property.test.ts',
  'test/cli/agents.test.ts',
  'test/cli/background-faults.test.ts',
  'test/cli/background.test.ts',
  'test/cli/defaults.test.ts',
  'test/cli/doctor.test.ts',
  'test/cli/exit-codes.test.ts',
  'test/cli/history.test.ts',
  'test/cli/remote.test.ts',
  'test/cli/terminal.test.ts',
  'test/cli/workspaces.test.ts',
  'test/isolated/pairs.test.ts',
  'test/isolated/remote/command.test.ts',
  'test/isolated/remote/ssh.test.ts',
  'test/isolated/sandbox/lifetime.test.ts',
  'test/isolated/sandbox/named-sessions.test.ts',
  'test/isolated/sandbox/ordinary-day.test.ts',
  'test/memory/memory.test.ts',
  'test/orchestration/killed-queue.test.ts',
  'test/session/tolerance-properties.test.ts',
  'test/workspace/apply-property.test.ts',
  'test/workspace/isolated-delegates.test.ts',
  'test/workspace/kept-copies.test.ts',
  'test/workspace/undo-property.test.ts',
];

const root = fileURLToPath(new URL('..', import.meta.url));
const args = process.argv.slice(2).flatMap((arg) => (arg === '--long' ? LONG_TESTS : arg));
const vitest = [process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run', ...args];
// A filter may match the files of one run alone.
vitest.push(...(args.length > 0 ? ['--passWithNoTests'] : LONG_TESTS.map((file) => `--exclude=${file}`)));

// No test trusts a certificate of this machine, and Node would read them all at each of thousands of starts.
delete process.env.NODE_EXTRA_CA_CERTS;

const statuses = [run(vitest), await runIsolated()];
process.exit(Math.max(...statuses));

async function runIsolated() {
  const { prefix, problem } = findIsolation({ hostsFile: join(root, 'test/isolated/hosts') });
  const obstacle = problem ?? (await checkSandbox().catch((error) => error.message));
  if (obstacle) return skip(`the tests of the sandbox, proxies and SSH, in test/isolated.\n${obstacle}`);
  const isolated = [...prefix, ...vitest, '--config', 'test/isolated/vitest.config.ts'];
  if (process.getuid() === 0 && existsSync('/usr/sbin/sshd')) return run(isolated);
  const status = run([...isolated, '--exclude', '**/remote/ssh*']);
  return Math.max(status, skip('the tests of SSH. They need root, and the package openssh-server.'));
}

function skip(what) {
  console.error(`\nSkipped: ${what}`);
  return process.env.ACP_HOST_SKIP_NOTHING ? 1 : 0;
}

function run([command, ...rest]) {
  return spawnSync(command, rest, { cwd: root, stdio: 'inherit' }).status ?? 1;
}
