import { expect, test } from 'vitest';
import { startLab } from './lab/index.js';
import { addSettings } from './lab/settings.js';
import { DONE, lastRequest, offeredTools, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';
import { expectEditDenied, WRITE } from './scenarios/policies.js';

testAgent('kilo');

test("the user's own `deny` holds under the older name of its mode, and it has no tool that waits for ever", async () => {
  await using lab = await startLab('kilo');
  addSettings(lab.home, {
    '.config/kilo/kilo.json': { agent: { build: { permission: { bash: { 'touch *': 'deny' } } } } },
  });
  await using session = await open(lab, {
    permissions: ({ subject }) => (subject.toolCall.toolKind === 'edit' ? 'deny' : 'allow'),
  });

  await play(lab, session, [{ run: 'touch touched.txt' }, DONE]);
  expect(lastRequest(lab)).toContain('a rule which prevents you');
  expect(offeredTools(lab).join()).not.toMatch(/question|suggest/);
  await expectEditDenied(lab, session, WRITE);
  expect(lab.files()).toEqual({});
});
