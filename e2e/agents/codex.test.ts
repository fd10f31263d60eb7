import { expect, test } from 'vitest';
import { startLab, writeFiles } from './lab/index.js';
import { testRunCommand } from './scenarios/command.js';
import { DONE, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';

testAgent('codex');
testRunCommand('codex');

test("a known gap: a command that the user's own rules allow runs unasked, outside the sandbox", async () => {
  await using lab = await startLab('codex');
  writeFiles(lab.home, { '.codex/rules/default.rules': 'prefix_rule(pattern=["touch"], decision="allow")\n' });
  await using session = await open(lab);
  await play(lab, session, [{ run: 'touch touched.txt' }, DONE]);

  expect(lab.files()).toEqual({ 'touched.txt': '' });
});
