// One machine of the fleet. With `instant`, its children end at once and no agent starts, which leaves Temporal's cost.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createRegistryExecutor } from 'acp-host/orchestration';
import { createTemporalWorkerOptions } from 'acp-host/orchestration/temporal';
import { createNodeAcpProviderDriver } from 'acp-host/provider/node';
import { createAgentProviderRegistry } from 'acp-host/runtime';
import { SEALING } from '../sealing.mjs';

const { address, folder, name, targets, capacity, secret, instant, taskQueue, sealed } = JSON.parse(process.argv[2]);
Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { filter: { core: 'ERROR' } } } });

const launch = {
  executable: process.execPath,
  args: [fileURLToPath(new URL('agent.mjs', import.meta.url))],
  cwd: folder,
  env: { FOLDER: folder, WORKER: name, AGENT_KEY: secret },
};
const registry = await createAgentProviderRegistry({
  drivers: [createNodeAcpProviderDriver({ providerKey: 'agent', launch })],
  definitions: [{ providerKey: 'agent', instanceId: 'agent', driverConfiguration: {} }],
});
const instantExecutor = {
  async run(_run, context) {
    await context.beforePrompt();
    return { outcome: 'completed', text: 'Done', truncated: false };
  },
  async dispose() {},
};
const executor = instant ? instantExecutor : createRegistryExecutor({ registry });

async function workingDirectory({ taskId, prompt }) {
  if (prompt === 'no checkout') throw new Error(`Could not clone with the token ${secret}`);
  if (prompt === 'slow checkout' && !existsSync(join(folder, 'checkout'))) {
    writeFileSync(join(folder, 'checkout'), name);
    await new Promise(() => {});
  }
  const path = join(folder, name, taskId);
  mkdirSync(path, { recursive: true });
  return path;
}

const connection = await NativeConnection.connect({ address });
const queues = createTemporalWorkerOptions({ executor, targets, capacity, workingDirectory, taskQueue });
const dataConverter = sealed && SEALING;
const workers = await Promise.all(queues.map((options) => Worker.create({ connection, dataConverter, ...options })));
process.on('disconnect', () => process.exit());
process.send({ ready: true });

await Promise.all(workers.map((worker) => worker.run()));
await executor.dispose();
await registry.dispose();
await connection.close();
process.disconnect();
