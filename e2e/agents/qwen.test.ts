import { join } from 'node:path';
import { workspaceFiles } from 'acp-host';
import { expect, test, vi } from 'vitest';
import { startLab, writeFiles } from './lab/index.js';
import { allowEverything } from './lab/settings.js';
import { DONE, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';
import { WRITE } from './scenarios/policies.js';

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

test("a known gap: with the caller's own defaults file, `allow` in the settings applies", async () => {
  await using lab = await startLab('qwen');
  allowEverything(lab);
  writeFiles(lab.home, { 'defaults.json': {} });
  const env = { ...lab.env, QWEN_CODE_SYSTEM_DEFAULTS_PATH: join(lab.home, 'defaults.json') };
  await using session = await open(lab, { env });
  await play(lab, session, [WRITE, DONE]);

  expect(lab.files()).toHaveProperty(['written.txt']);
});
