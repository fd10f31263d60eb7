import { expect, test } from 'vitest';
import { startLab } from './lab/index.js';
import { addSettings } from './lab/settings.js';
import { open, play } from './scenarios/harness.js';
import { testAgent } from './scenarios/index.js';

testAgent('pi');

test('when its retries run out, the turn is failed', async () => {
  await using lab = await startLab('pi');
  addSettings(lab.home, { '.pi/agent/settings.json': { retry: { baseDelayMs: 10 } } });
  await using session = await open(lab);

  expect(await play(lab, session, [{ status: 429 }])).toMatchObject({
    outcome: 'failed',
    text: '',
  });
});
