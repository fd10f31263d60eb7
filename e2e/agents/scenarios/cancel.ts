import { expect } from 'vitest';
import type { AgentName } from '../lab/index.js';
import { canAsk, DONE, NEVER_ASKS, scenario } from './harness.js';
import type { Shared } from './shared-session.js';

/** Claude refuses a long `sleep`. */
export const ENDLESS_COMMAND = 'touch waiting.log && tail -f waiting.log';
export const endlessCommands = (lab) => lab.processes().filter((line) => line === 'tail -f waiting.log');

export function cancelScenarios(agent: AgentName, shared: Shared) {
  async function cancelAndGoOn({ turn, ended }) {
    await turn.cancel();
    expect(await ended).toMatchObject({ outcome: 'canceled' });
    expect(await shared.play([{ say: 'Still here.' }])).toMatchObject({ outcome: 'completed', text: 'Still here.' });
  }

  scenario(agent, 'Cancel while it streams', async () => {
    const running = shared.begin([{ stall: true }]);
    await expect.poll(() => running.stream('assistant_text')).toContain('on and on');
    await cancelAndGoOn(running);
  });

  scenario(agent, 'Cancel while an approval waits', async () => {
    shared.policy.mockReturnValue(new Promise(() => {}));
    const running = shared.begin([{ write: 'waiting.txt', content: 'Hello\n' }, DONE]);
    if (!canAsk(agent)) {
      expect((await running.ended).payloads('request.opened')).toEqual([]);
      return NEVER_ASKS;
    }

    await expect.poll(() => shared.policy).toHaveBeenCalled();
    await cancelAndGoOn(running);
    expect(shared.lab.files()).not.toHaveProperty(['waiting.txt']);
  });

  scenario(agent, 'Cancel while a command runs', async () => {
    const running = shared.begin([{ run: ENDLESS_COMMAND }, { stall: true }]);
    await expect.poll(() => endlessCommands(shared.lab)).toHaveLength(1);
    await cancelAndGoOn(running);
    await expect.poll(() => endlessCommands(shared.lab)).toEqual([]);
  });
}
