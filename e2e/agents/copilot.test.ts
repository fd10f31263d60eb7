import { expect, test } from 'vitest';
import { startLab, writeFiles } from './lab/index.js';
import { bypasses, DONE, open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';
import { WRITE } from './scenarios/policies.js';

testAgent('copilot');

test("its dialect gets a command's exit code, and a failure of the model that is no 401", async () => {
  await using lab = await startLab('copilot');
  await using session = await open(lab, { permissions: () => 'allow' });

  const turn = await play(lab, session, [{ run: 'exit 7' }, DONE]);
  expect(turn.payloads('item.completed')[0]).toMatchObject({ details: { exitCode: 7 } });
  expect(await play(lab, session, [{ status: 400 }])).toMatchObject({ error: { code: 'agent_system_error' } });
});

test('a known gap: an approval that the user has saved for the folder outranks the policy, and is reported', async () => {
  await using lab = await startLab('copilot');
  const locations = {
    [lab.cwd]: { tool_approvals: [{ kind: 'write' }, { kind: 'commands', commandIdentifiers: ['touch touched.txt'] }] },
  };
  writeFiles(lab.home, { '.copilot/permissions-config.json': { locations } });
  await using session = await open(lab);

  expect(await play(lab, session, [WRITE, { stall: true }])).toMatchObject({
    outcome: 'canceled',
    warnings: [{ code: 'policy_bypassed' }],
  });
  expect(lab.files()).toEqual({ 'written.txt': 'Hello\n' });

  const turn = await play(lab, session, [{ run: 'touch touched.txt' }, DONE]);
  expect(turn).toMatchObject({ outcome: 'completed', denials: [] });
  expect(bypasses(turn)).toEqual([expect.stringContaining('changed: "touched.txt".')]);
  expect(bypasses(await play(lab, session, [{ run: 'ls && git status' }, DONE]))).toEqual([]);
});
