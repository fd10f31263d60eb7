// A coordinator to kill. It delegates the given prompts, and leaves every request open.
import { Client, Connection } from '@temporalio/client';
import { createDelegationCoordinator, createSqliteDelegationStore } from 'acp-host/orchestration';
import { createTemporalExecutor } from 'acp-host/orchestration/temporal';
import Database from 'libsql';

const { address, file, prompts, maxActive } = JSON.parse(process.argv[2]);

const coordinator = await createDelegationCoordinator({
  targets: [{ id: 'agent', instanceId: 'agent' }],
  executor: createTemporalExecutor({ client: new Client({ connection: await Connection.connect({ address }) }) }),
  store: createSqliteDelegationStore(new Database(file)),
  limits: { maxActive },
  onRequest: () => new Promise(() => {}),
  onStatus: () => process.send({ statuses: coordinator.tasks().map(({ status }) => status) }),
});
process.on('disconnect', () => process.exit());
const parent = coordinator.bindParent({ parentId: 'parent' });
for (const prompt of prompts) parent.delegate({ target: 'agent', prompt });
