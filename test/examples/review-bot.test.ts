import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test.each([
  ['eval(input)', 1, [{ file: 'app.js', line: 8, severity: 'blocker' }]],
  ['JSON.parse(input)', 0, []],
])('a change that adds %s exits %i', (line, status, findings) => {
  const input = `--- a/app.js\n+++ b/app.js\n@@ -7,1 +7,2 @@\n start();\n+${line};\n`;
  const bot = spawnSync(process.execPath, ['--import', 'tsx', 'examples/review-bot.ts'], { input, encoding: 'utf8' });
  expect([bot.status, JSON.parse(bot.stdout)]).toMatchObject([status, { outcome: 'completed', findings }]);
});
