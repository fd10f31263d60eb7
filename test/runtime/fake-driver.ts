// A provider that has nothing to do with ACP, each part of which a test can replace.
import { defineAgentCapabilities } from 'acp-host/protocol';
import { defineAgentProviderDriver } from 'acp-host/runtime';
import { openingInput, providerKey, startInstance } from '../provider/host';

export const STARTED = ['turn.started', {}];
export const COMPLETED = ['turn.completed', { outcome: 'completed' }];

/** `events` are `[type, payload, envelope?]`, or an error to throw there. */
export function fakeDriver({ events = [STARTED, COMPLETED], capabilities, session, turn, instance, driver } = {}) {
  async function* outputs(sessionId, turnId) {
    for (const entry of events) {
      if (entry instanceof Error) throw entry;
      const [type, payload, envelope] = entry;
      const occurredAt = new Date().toISOString();
      yield {
        kind: 'event',
        event: { protocolVersion: 10, type, sessionId, turnId, occurredAt, payload, ...envelope },
      };
    }
  }
  async function createSession({ sessionId, onBindingCreated }) {
    const binding = { conversationId: 'conversation' };
    onBindingCreated(binding);
    const resolveRequest = async () => ({ status: 'delivered' });
    const startTurn = ({ turnId }) => ({ turnId, outputs: outputs(sessionId, turnId), resolveRequest, ...turn });
    return { binding, startTurn, async close() {}, ...session };
  }
  return defineAgentProviderDriver({
    providerKey,
    supportsMultipleInstances: true,
    parseConfiguration: (value) => value,
    createInstance: ({ instanceId }) => ({
      instanceId,
      capabilities: defineAgentCapabilities({ providerKey, ...capabilities }),
      adapter: { createSession },
      checkReadiness: async () => ({ status: 'ready', checkedAt: new Date().toISOString(), diagnostics: { data: {} } }),
      async dispose() {},
      ...instance?.(instanceId),
    }),
    ...driver,
  });
}

export async function openFake(parts) {
  const { instance } = await startInstance(fakeDriver(parts));
  return instance.adapter.createSession(openingInput(instance));
}
