// bench/ is a package of its own, so acp-host's entry points are imported by path.
import { createNodeAcpProviderDriver } from '../../dist/provider/node.js';
import { createAgentProviderRegistry } from '../../dist/runtime/index.js';
import { countEvent } from './count.js';

export async function open({ command, args }, received) {
  const [providerKey, instanceId, cwd] = ['flood', 'flood:1', process.cwd()];
  const registry = await createAgentProviderRegistry({
    drivers: [
      createNodeAcpProviderDriver({
        providerKey,
        launch: { executable: command, args, cwd },
        // For the larger loads: 64 MiB of text with its envelope, and 50,000 approved tools that never finish.
        limits: { maxMessageBytes: 128 * 2 ** 20, maxQueuedBytes: 64 * 2 ** 20 },
      }),
    ],
    definitions: [{ providerKey, instanceId, driverConfiguration: {} }],
  });
  const session = await registry.requireInstance(instanceId).adapter.createSession({
    sessionId: 'session:1',
    workingDirectory: cwd,
    configuration: { kind: 'managed', revision: 'configuration:1' },
    onBindingCreated() {},
  });
  return {
    async runTurn() {
      const parts = [{ type: 'text', text: 'Go.' }];
      const execution = session.startTurn({ turnId: 'turn:1', interactionMode: 'default', parts });
      let stopReason;
      for await (const { event } of execution.outputs) {
        countEvent(event, received);
        if (event.type === 'turn.completed') stopReason = event.payload.reason;
        if (event.type !== 'request.opened') continue;
        const { requestKind, requestId, options } = event.payload.request;
        const resolution = { requestKind, requestId, disposition: 'selected', optionId: options[0].optionId };
        if ((await execution.resolveRequest({ resolution })).status === 'delivered') received.approvals++;
      }
      return stopReason;
    },
    close: () => registry.dispose(),
  };
}
