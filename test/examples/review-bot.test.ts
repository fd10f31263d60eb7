import { expect, test } from 'vitest';
import { temporaryFolder } from '../testing/temporary-folder.js';
import { runReviewBot } from './review-bot.js';

test.each([
  ['eval(input)', 1, [{ file: 'app.js', line: 8, severity: 'blocker' }]],
  ['JSON.parse(input)', 0, []],
])('with no sandbox to be had it says so, and a change that adds %s exits %i', (line, status, findings) => {
  const bot = runReviewBot(line, { PATH: temporaryFolder() });
  expect([bot.status, JSON.parse(bot.stdout)]).toMatchObject([status, { outcome: 'completed', findings }]);
  expect(bot.stderr).toContain('without the sandbox');
});
