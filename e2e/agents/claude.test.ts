import { expect, test } from 'vitest';
import { startHost } from './lab/host.js';
import { startLab, writeFiles } from './lab/index.js';
import { DONE, lastRequest, open, PATIENT, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';

testAgent('claude');

test("under 'deny' it searches the workspace, although its shell now asks", async () => {
  await using lab = await startLab('claude');
  writeFiles(lab.cwd, { 'haystack.txt': 'A needle.\n' });
  await using session = await open(lab);
  const turn = await play(lab, session, [{ call: 'Grep', input: { pattern: 'needle' } }, DONE]);

  expect(turn.denials).toEqual([]);
  expect(lastRequest(lab)).toContain('haystack.txt');
});

test("its dialect gets a command's exit code", async () => {
  await using lab = await startLab('claude');
  await using session = await open(lab, { permissions: () => 'allow' });

  const turn = await play(lab, session, [{ run: 'exit 7' }, DONE]);
  expect(turn.payloads('item.completed')[0]).toMatchObject({ details: { exitCode: 7 } });
});

test.for(['root', 'an ordinary user'])('as %s, a sandbox of its own runs a command inside ours', async (user) => {
  await using lab = await startLab('claude');
  writeFiles(lab.home, { '.claude/settings.json': { sandbox: { enabled: true, failIfUnavailable: true } } });
  await using host = await startHost(lab, user, { limits: PATIENT, permissions: 'all', sandbox: true }, {});

  await host.play([{ run: 'printenv SANDBOX_RUNTIME > inner.txt' }, DONE]);
  expect(lab.files()['inner.txt'], lastRequest(lab).slice(-600)).toBe('1\n');
});
