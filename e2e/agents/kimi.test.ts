import { expect, test } from 'vitest';
import { startLab } from './lab/index.js';
import { addSettings } from './lab/settings.js';
import { DONE, lastRequest, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';
import { WRITE } from './scenarios/policies.js';

testAgent('kimi');

test('a known gap: in a git repository it edits unasked, although its settings say to ask', async () => {
  await using lab = await startLab('kimi');
  addSettings(lab.home, { '.kimi-code/config.toml': 'permission.rules = [{ decision = "ask", pattern = "Write" }]\n' });
  await using session = await open(lab);

  expect((await play(lab, session, [WRITE, DONE])).payloads('request.opened')).toEqual([]);
  expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });
});

test("under 'edits' in the sandbox it writes a large file and calls a host tool, and a denial has the whole command", async () => {
  await using lab = await startLab('kimi');
  const tools = { brew: { description: 'Makes tea', run: () => 'The tea is ready.' } };
  await using session = await open(lab, { permissions: 'edits', sandbox: true, tools });
  const content = 'function one() {}\n'.repeat(1700);
  const run = `echo "${'a long line, '.repeat(8)}" > echoed.txt`;

  const steps = [{ write: 'large.js', content }, { mcp: 'brew', server: 'host', input: {} }, { run }, DONE];
  expect(await play(lab, session, steps)).toMatchObject({
    outcome: 'completed',
    reportedEdits: ['large.js'],
    denials: [{ command: run }],
  });
  expect(lastRequest(lab)).toContain('The tea is ready.');
  expect(lab.files()).toEqual({ 'large.js': content });
});
