import { expect } from 'vitest';
import type { AgentName } from '../lab/index.js';
import { quirksOf, scenario } from './harness.js';
import type { Shared } from './shared-session.js';

export function failureScenarios(agent: AgentName, shared: Shared) {
  async function expectRecovery() {
    expect(await shared.play([{ say: 'Recovered.' }])).toMatchObject({ outcome: 'completed', text: 'Recovered.' });
  }

  scenario(agent, 'The model answers 401', async () => {
    const turn = await shared.play([{ status: 401 }]);
    await expectRecovery();

    if (agent === 'pi') {
      expect(turn).toMatchObject({ outcome: 'completed', text: '' });
      expect(turn.payloads('runtime.warning')).toMatchObject([{ code: expect.stringContaining('empty') }]);
      return 'an empty turn, with a warning';
    }
    const category = quirksOf(agent).on401 ?? 'authentication';
    expect(turn).toMatchObject({ outcome: 'failed', error: { category } });
    return `fails: \`${category}\``;
  });

  scenario(agent, 'The model answers 429', async () => {
    const running = shared.begin([{ status: 429 }]);
    const category = quirksOf(agent).on429;
    if (category) {
      expect(await running.ended).toMatchObject({ outcome: 'failed', error: { category } });
    } else {
      await expect.poll(() => shared.lab.requests.length).toBeGreaterThan(1);
      await running.turn.cancel();
      await running.ended;
    }
    await expectRecovery();
    return category ? `fails: \`${category}\`` : 'retries';
  });
}
