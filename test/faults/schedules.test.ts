import { expect, test } from 'vitest';
import { checkSchedules } from './schedule';

test('any interleaving gives one ending, one prompt at most, one answer at most, and a released lease', async () => {
  const endings = await checkSchedules(1, 200);
  expect(Object.keys(endings)).toEqual(
    expect.arrayContaining(['completed', 'canceled', 'failed', 'left', 'acp_provider_peer_closed']),
  );
});
