import { expect, test } from 'vitest';
import { checkSchedules } from './schedule';

test('any interleaving gives one ending, one prompt at most, one answer at most, and a released lease', async () => {
  const endings = await checkSchedules(1, 200);
  expect(Object.keys(endings)).toEqual(
    expect.arrayContaining(['completed', 'canceled', 'failed', 'left', 'acp_provider_peer_closed']),
  );
});

test('a steering message that comes after the agent has died is certainly not taken', async () => {
  const steps = ['pull', 'say', 'ask', 'say', 'die', 'tick', 'steer', 'steer'].map((name) => [name, 0]);
  const schedule = { started: false, onCancel: 'cancelled', maxQueuedMessages: 4, steps };
  expect(await checkSchedules(1, 1, [schedule])).toEqual({ acp_provider_peer_closed: 1 });
});
