import { expect } from 'vitest';
import { type AgentName, startLab } from '../lab/index.js';
import { ENDLESS_COMMAND, endlessCommands } from './cancel.js';
import { begin, canAsk, DONE, lastRequest, open, play, quirksOf, scenario } from './harness.js';

export function lifetimeScenarios(agent: AgentName) {
  scenario(agent, 'Resume in a new process', async () => {
    await using lab = await startLab(agent);
    // The first session is not made to ask, and the second must not inherit that.
    await using first = await open(lab, { permissions: 'all' });
    await play(lab, first, [{ say: 'I will remember the heron.' }], { text: 'The password is marmalade.' });
    await first.close();
    expect(lab.processes()).toEqual([]);

    await using second = await open(lab, { resume: JSON.parse(JSON.stringify(first.binding)) });
    expect(await play(lab, second, [{ say: 'Back again.' }])).toMatchObject({
      outcome: 'completed',
      text: 'Back again.',
    });
    expect(lastRequest(lab)).toContain('The password is marmalade.');
    expect(lastRequest(lab)).toContain('I will remember the heron.');

    if (!canAsk(agent)) return;
    const { denials } = await play(lab, second, [{ write: 'resumed.txt', content: 'Hello\n' }, DONE]);
    expect(denials).toHaveLength(1);
    expect(lab.files()).toEqual({});
  });

  scenario(agent, 'Close in mid-command, with no process left', async () => {
    await using lab = await startLab(agent);
    await using session = await open(lab, canAsk(agent) ? { permissions: () => 'allow' } : {});
    const running = begin(lab, session, [{ run: ENDLESS_COMMAND }, { stall: true }]);
    await expect.poll(() => endlessCommands(lab)).toHaveLength(1);

    await session.close();
    expect(lab.processes()).toEqual([]);
    expect((await running.ended).outcome).toBe('canceled');
  });

  scenario(agent, 'No credentials', async () => {
    await using lab = await startLab(agent, { signedIn: false });
    const category = quirksOf(agent).withoutCredentials;
    if (!category) {
      await expect(open(lab)).rejects.toMatchObject({ code: 'acp_authentication_required' });
      expect(lab.processes()).toEqual([]);
      return 'opening fails: `authentication`';
    }

    await using session = await open(lab);
    expect(await play(lab, session, [DONE])).toMatchObject({ outcome: 'failed', error: { category } });
    return `the turn fails: \`${category}\``;
  });
}
