import { chmodSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { quote } from 'shlex';
import { type Lab, writeFiles } from './index.js';

export const MAIN = resolve(import.meta.dirname, '../../../dist/cli/main.js');

/** Returns the path of an `acp-host` command that has the lab's variables and no others, whoever starts it. */
export function installCommand({ root, env }: Lab): string {
  const words = ['env', '-i', ...Object.entries(env).map((pair) => pair.join('=')), process.execPath, MAIN];
  const path = join(root, 'bin/acp-host');
  writeFiles(root, { 'bin/acp-host': `#!/bin/sh\nexec ${words.map(quote).join(' ')} "$@"\n` });
  chmodSync(path, 0o755);
  return path;
}
