import { expect, test } from 'vitest';
import { startLab } from './lab/index.js';
import { addSettings } from './lab/settings.js';
import { testRunCommand } from './scenarios/command.js';
import { DONE, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';
import { WRITE } from './scenarios/policies.js';

testAgent('opencode');
testRunCommand('opencode');

test('a known gap: under a policy function, a line with no program in it runs unasked', async () => {
  await using lab = await startLab('opencode');
  await using session = await open(lab, { permissions: () => 'deny' });
  await play(lab, session, [{ run: 'touch touched.txt' }, DONE]);
  await play(lab, session, [{ run: '> redirected.txt' }, DONE]);

  expect(lab.files()).toEqual({ 'redirected.txt': '' });
});

test("a known gap: the user's own `deny` becomes a question for the policy", async () => {
  await using lab = await startLab('opencode');
  addSettings(lab.home, { '.config/opencode/opencode.json': { permission: { edit: 'deny' } } });
  await using session = await open(lab, { permissions: 'edits' });
  const turn = await play(lab, session, [WRITE, DONE]);

  expect(turn.payloads('request.opened')).toHaveLength(1);
  expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });
});
