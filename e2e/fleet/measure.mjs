// Prints what dispatch through Temporal costs a run, with children that end at once: `npm run test:fleet -- --measure`.
import { createDelegationCoordinator } from 'acp-host/orchestration';
import { createTemporalExecutor } from 'acp-host/orchestration/temporal';
import { startFleet } from './fleet.mjs';

const fleet = await startFleet({ inMemory: true });
try {
  await Promise.all(['one', 'two'].map((name) => fleet.startWorker(name, { instant: true, capacity: 16 })));
  const coordinator = await createDelegationCoordinator({
    targets: [{ id: 'agent' }],
    executor: createTemporalExecutor({ client: fleet.client }),
    limits: { maxActive: 32, maxQueued: 1000, maxTasks: 1000 },
  });
  const parent = coordinator.bindParent({ parentId: 'parent' });

  async function timeRun() {
    const startedAt = performance.now();
    const { status } = await parent.wait(parent.delegate({ target: 'agent', prompt: 'x'.repeat(1000) }).taskId);
    if (status !== 'completed') throw new Error(`A run was ${status}.`);
    return performance.now() - startedAt;
  }

  await Promise.all(Array.from({ length: 20 }, timeRun));
  const times = [];
  while (times.length < 100) times.push(await timeRun());
  times.sort((a, b) => a - b);
  console.log(`One at a time: median ${times[49].toFixed(0)} ms, 95th percentile ${times[94].toFixed(0)} ms`);

  const burstMs = Math.max(...(await Promise.all(Array.from({ length: 300 }, timeRun))));
  console.log(`32 at a time: ${(300_000 / burstMs).toFixed(0)} runs a second`);

  const workflow = fleet.client.workflow.getHandle(`acp-host/${coordinator.tasks().at(-1).runId}`);
  const { historyLength, historySize } = await workflow.describe();
  console.log(`History of a run: ${historyLength} events, ${historySize} bytes`);
  await coordinator.dispose();
} finally {
  await fleet.stop();
}
