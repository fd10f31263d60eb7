import { workspaceFiles } from 'acp-host';
import { expect, test } from 'vitest';
import { startLab, writeFiles } from './lab/index.js';
import { addSettings } from './lab/settings.js';
import { DONE, offeredTools, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';
import { WRITE } from './scenarios/policies.js';

testAgent('gemini');

test('it creates a file although the host offers its own file access', async () => {
  await using lab = await startLab('gemini');
  await using session = await open(lab, { permissions: 'edits', host: workspaceFiles() });
  await play(lab, session, [WRITE, DONE]);

  expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });
});

test('once it stops retrying, a 429 is a rate limit', async () => {
  await using lab = await startLab('gemini');
  addSettings(lab.home, { '.gemini/settings.json': { general: { maxAttempts: 1 } } });
  await using session = await open(lab);

  expect(await play(lab, session, [{ status: 429 }])).toMatchObject({ error: { category: 'rate_limited' } });
});

test("a known gap: an edit that the user's own policy file allows is made unasked", async () => {
  await using lab = await startLab('gemini');
  const rule = '[[rule]]\ntoolName = "write_file"\ndecision = "allow"\npriority = 100\n';
  writeFiles(lab.home, { '.gemini/policies/mine.toml': rule });
  await using session = await open(lab);
  await play(lab, session, [WRITE, DONE]);

  expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });
});

test("the model's stalled answer does not set off its loop detection, so a late cancel still cancels", async () => {
  await using lab = await startLab('gemini');
  await using session = await open(lab);
  lab.script({ stall: true });
  const turn = session.prompt('Go on.');
  let text = '';
  for await (const event of turn) {
    if (event.type !== 'content.delta') continue;
    text += event.payload.delta;
    // Loop detection would have cut the answer after ten sentences.
    if (text.split('on and on').length > 15) await turn.cancel();
  }

  expect(await turn.result).toMatchObject({ outcome: 'canceled' });
  expect(lab.requests).toHaveLength(1);
});

test("in a folder that it does not trust it has none of the host's tools, and the turn says so", async () => {
  await using lab = await startLab('gemini');
  const tools = { brew: { description: 'Makes tea', run: () => 'Tea' } };
  await using session = await open(lab, { tools, env: { ...lab.env, GEMINI_CLI_TRUST_WORKSPACE: undefined } });
  const { warnings, denials } = await play(lab, session, [WRITE, DONE]);

  expect(offeredTools(lab).join()).not.toContain('brew');
  expect(warnings).toMatchObject([{ code: 'host_tools_unlisted', message: expect.stringContaining('trust') }]);
  expect(denials).toHaveLength(1);
});
