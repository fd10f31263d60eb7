import { join } from 'node:path';
import { workspaceFiles } from 'acp-host';
import { expect, test, vi } from 'vitest';
import { startLab, writeFiles } from './lab/index.js';
import { allowEverything } from './lab/settings.js';
import { DONE, lastRequest, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';
import { expectEditDenied, WRITE } from './scenarios/policies.js';

testAgent('qwen');

test("under 'edits' it writes through the host's file access, and may not start a sub-agent", async () => {
  await using lab = await startLab('qwen');
  const host = workspaceFiles();
  const writeTextFile = vi.spyOn(host, 'writeTextFile');
  await using session = await open(lab, { permissions: 'edits', host });

  await play(lab, session, [WRITE, DONE]);
  expect(writeTextFile).toHaveBeenCalledOnce();
  expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });

  expect((await play(lab, session, [{ subagent: 'Write a file.' }, DONE])).denials).toHaveLength(1);
});

test.each([
  ['QWEN_CODE_SYSTEM_DEFAULTS_PATH', 'system-defaults.json'],
  ['QWEN_CODE_SYSTEM_SETTINGS_PATH', 'settings.json'],
])('the defaults that %s leads to hold beside the policy', async (variable, name) => {
  await using lab = await startLab('qwen');
  allowEverything(lab);
  writeFiles(lab.home, { 'system-defaults.json': { permissions: { deny: ['Read(./secret.txt)'] } } });
  writeFiles(lab.cwd, { 'secret.txt': 'Marmalade\n' });
  await using session = await open(lab, { env: { ...lab.env, [variable]: join(lab.home, name) } });

  await expectEditDenied(lab, session, WRITE);
  await play(lab, session, [{ read: 'secret.txt' }, DONE]);
  expect(lastRequest(lab)).toContain('Read(./secret.txt)');
  expect(lastRequest(lab)).not.toContain('Marmalade');
});

test('behind a wrapper that drops its rules, it is refused', async () => {
  await using lab = await startLab('qwen');
  const agent = { command: 'env', args: ['-u', 'QWEN_CODE_SYSTEM_DEFAULTS_PATH', 'qwen', '--acp'], like: 'qwen' };

  await expect(open(lab, { agent })).rejects.toThrow('did not reach it');
});

test('with its default settings, tools go through `tool_call`, where the policy holds and host tools work', async () => {
  await using lab = await startLab('qwen');
  writeFiles(lab.home, { '.qwen/settings.json': {} });
  const tools = { brew: { description: 'Makes tea', run: () => 'The tea is ready.' } };
  await using session = await open(lab, { tools, env: { ...lab.env, OPENAI_MODEL: 'm1' } });
  const call = (name: string, input: object) =>
    play(lab, session, [
      { call: 'tool_search', input: { query: `select:${name}` } },
      { call: 'tool_call', input: { name, arguments: input } },
      DONE,
    ]);

  expect((await call('enter_worktree', { name: 'side' })).denials).toHaveLength(1);
  expect(await call('mcp__host__brew', {})).toMatchObject({ denials: [], warnings: [] });
  expect(lab.requests.map(({ body }) => body).join()).toContain('The tea is ready.');
  expect(lab.files()).toEqual({});
});
