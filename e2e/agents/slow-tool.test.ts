import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startLab } from './lab/index.js';
import { DONE, lastRequest, open, play } from './scenarios/harness.js';

const tools = { brew: { description: 'Takes its time', run: () => sleep(80_000, 'The tea is ready.') } };

// Both give up after 60 s without progress. They wait side by side, while another worker has the processor.
test.concurrent.each(['claude', 'opencode'] as const)('%s waits for a host tool that takes 80 s', async (agent) => {
  await using lab = await startLab(agent);
  await using session = await open(lab, { tools, permissions: () => 'allow' });
  await play(lab, session, [{ mcp: 'brew', server: 'host', input: {} }, DONE]);

  expect(lastRequest(lab)).toContain('The tea is ready.');
});
