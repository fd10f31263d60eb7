import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { temporaryFolder } from '../testing/temporary-folder.js';

/** Has the example review a change that adds `line`. */
export function runReviewBot(line: string, variables = {}) {
  const input = `--- a/app.js\n+++ b/app.js\n@@ -7,1 +7,2 @@\n start();\n+${line};\n`;
  const env = { PATH: process.env.PATH, HOME: temporaryFolder(), ...variables };
  const args = [
    '--import',
    pathToFileURL(resolve('node_modules/tsx/dist/loader.mjs')).href,
    resolve('examples/review-bot.ts'),
  ];
  return spawnSync(process.execPath, args, { cwd: temporaryFolder(), input, env, encoding: 'utf8' });
}
