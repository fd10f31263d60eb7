import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Installs what a folder's lock file lists, unless that is done. Only the packages in `withScripts` run scripts. */
export function installLocked(folder, withScripts = []) {
  const stamp = join(folder, 'node_modules/.installed-lock');
  const lock = createHash('sha256')
    .update(readFileSync(join(folder, 'package-lock.json')))
    .digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === lock) return;

  const npm = (...args) => spawnSync('npm', args, { cwd: folder, stdio: 'inherit' }).status === 0;
  const installed =
    npm('ci', '--ignore-scripts', '--no-audit', '--no-fund') &&
    withScripts.every((name) => npm('rebuild', name, '--ignore-scripts=false'));
  if (!installed) {
    console.error(`Could not install the packages of ${folder}; the output of npm is above.`);
    process.exit(1);
  }
  writeFileSync(stamp, lock);
}

/** Only OpenCode needs its install script, which links its binary into place. */
export const installAgents = () => installLocked(join(import.meta.dirname, '../e2e/agents'), ['opencode-ai']);
