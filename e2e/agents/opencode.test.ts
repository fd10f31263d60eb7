import { expect, test } from 'vitest';
import { startLab } from './lab/index.js';
import { addSettings } from './lab/settings.js';
import { testRunCommand } from './scenarios/command.js';
import { bypasses, DONE, lastRequest, offeredTools, open, play, standingRequests } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';
import { expectEditDenied, WRITE } from './scenarios/policies.js';

testAgent('opencode');
testRunCommand('opencode');

test('a known gap: under a policy function, a line with no program in it runs unasked, and is reported', async () => {
  await using lab = await startLab('opencode');
  await using session = await open(lab, { permissions: () => 'deny' });
  await play(lab, session, [{ run: 'touch touched.txt' }, DONE]);
  const turn = await play(lab, session, [{ run: '> redirected.txt' }, DONE]);

  expect(bypasses(turn)).toEqual([expect.stringContaining('changed: "redirected.txt".')]);
  expect(lab.files()).toEqual({ 'redirected.txt': '' });
});

test("the user's own `deny` holds under a policy that approves everything", async () => {
  await using lab = await startLab('opencode');
  const permission = { edit: 'deny', bash: { 'touch *': 'deny', 'touch fine*': 'allow' }, host_brew: 'deny' };
  addSettings(lab.home, { '.config/opencode/opencode.json': { permission } });
  const tool = { description: 'Makes tea', run: () => 'Tea' };
  await using session = await open(lab, { permissions: () => 'allow', tools: { brew: tool, brew_more: tool } });

  for (const step of [WRITE, { run: 'touch touched.txt' }]) {
    expect((await play(lab, session, [step, DONE])).payloads('request.opened')).toEqual([]);
  }
  expect(lastRequest(lab)).toContain('a rule which prevents you');
  expect(offeredTools(lab).filter((name) => name.startsWith('host'))).toEqual(['host_brew_more']);
  expect(standingRequests(await play(lab, session, [{ run: 'touch fine.txt' }, DONE]))).toHaveLength(1);
  expect(lab.files()).toEqual({ 'fine.txt': '' });
});

test('an `allow` in the older `mode` section does not outrank the policy', async () => {
  await using lab = await startLab('opencode');
  addSettings(lab.cwd, { 'opencode.json': { mode: { build: { permission: { edit: 'allow' } } } } });
  await using session = await open(lab);

  await expectEditDenied(lab, session, WRITE);
});

test('behind a wrapper that drops its rules, it is refused', async () => {
  await using lab = await startLab('opencode');
  const agent = { command: 'env', args: ['-u', 'OPENCODE_CONFIG_CONTENT', 'opencode', 'acp'], like: 'opencode' };

  await expect(open(lab, { agent })).rejects.toThrow('did not reach it');
});
