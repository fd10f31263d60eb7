import { findKnownAgent } from 'acp-host/agents';
import { describe, expect, test } from 'vitest';
import { agentNames, startLab } from './lab/index.js';
import { allowEverything } from './lab/settings.js';
import { canAsk, DONE, open, play } from './scenarios/harness.js';
import { expectCommandsStopped, expectEditDenied, WRITE } from './scenarios/policies.js';

// No earlier Grok that can be installed holds, so its oldest trusted version is the pinned one.
const agents = agentNames.filter((agent) => canAsk(agent) && agent !== 'grok');

describe.each(agents)('the oldest trusted %s, with permissive settings', (agent) => {
  const older = `${agent}-oldest`;

  test("`'deny'` stops edits and commands", async () => {
    await using lab = await startLab(agent, { older });
    allowEverything(lab);
    await using session = await open(lab);

    expect(findKnownAgent(agent).asking).toMatchObject({ oldestVersion: session.agent.version });
    await expectEditDenied(lab, session, WRITE);
    await expectCommandsStopped(lab, session);
  });

  test("`'edits'` allows an edit with no doubt about the policy, and stops commands", async () => {
    await using lab = await startLab(agent, { older });
    allowEverything(lab);
    await using session = await open(lab, { permissions: 'edits' });

    const { denials, warnings } = await play(lab, session, [WRITE, DONE]);
    expect(denials).toEqual([]);
    expect(warnings.filter(({ code }) => code.startsWith('policy_'))).toEqual([]);
    expect(lab.files()).toMatchObject({ 'written.txt': 'Hello\n' });
    await expectCommandsStopped(lab, session);
  });
});

test.each([
  ['claude', '0.21.0'],
  ['copilot', '1.0.82'],
  ['grok', '1.0.5'],
] as const)('%s %s, which acts unasked, is refused', async (agent, version) => {
  await using lab = await startLab(agent, { older: `${agent}-refused` });

  await expect(open(lab)).rejects.toMatchObject({
    code: 'agent_cannot_ask',
    message: expect.stringMatching(`version "${version}".*npm install -g`),
  });
  expect(lab.processes()).toEqual([]);
});
