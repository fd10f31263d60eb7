// A host written the way the specification's example is, for tests to share.
import {
  parseAgentConfigurationRevisionId,
  parseAgentInstanceId,
  parseAgentProviderKey,
  parseAgentSessionId,
  parseAgentTurnId,
} from 'acp-host/protocol';
import { createAcpProviderDriver } from 'acp-host/provider';
import { createAgentProviderRegistry } from 'acp-host/runtime';
import { scriptedAgent } from 'acp-host/testing';
import { onTestFinished } from 'vitest';

export const providerKey = parseAgentProviderKey('test');
export const instanceId = parseAgentInstanceId('test:1');
const revision = parseAgentConfigurationRevisionId('configuration:1');
let lastId = 0;

/** Starts one instance of a driver, and disposes of it when the test ends. */
export async function startInstance(driver) {
  const registry = await createAgentProviderRegistry({
    drivers: [driver],
    definitions: [{ providerKey, instanceId, driverConfiguration: {} }],
  });
  onTestFinished(() => registry.dispose());
  return { registry, instance: registry.requireInstance(instanceId) };
}

export async function startScripted(script, options = {}) {
  const agent = scriptedAgent(script);
  const driver = createAcpProviderDriver({ providerKey, createConnection: agent.createConnection, ...options });
  return { agent, ...(await startInstance(driver)) };
}

export function openingInput(instance, overrides = {}) {
  const selectable = instance.capabilities.configuration.kind === 'selectable';
  return {
    sessionId: parseAgentSessionId(`session:${++lastId}`),
    workingDirectory: '/project',
    configuration: selectable
      ? { kind: 'selected', revision, catalogRevision: 1, selections: [] }
      : { kind: 'managed', revision },
    onBindingCreated() {},
    ...overrides,
  };
}

export async function openScripted(script, options = {}, opening = {}) {
  const started = await startScripted(script, options);
  return { ...started, session: await started.instance.adapter.createSession(openingInput(started.instance, opening)) };
}

export function startTurn(session, overrides = {}) {
  return session.startTurn({
    turnId: parseAgentTurnId(`turn:${++lastId}`),
    interactionMode: 'default',
    parts: [{ type: 'text', text: 'Go.' }],
    ...overrides,
  });
}

/** Reads a turn to its end. `onEvent(event, execution)` is awaited; what the iterator throws comes back as `error`. */
export async function readTurn(execution, onEvent = (_event, _execution) => {}) {
  const events = [];
  let error: unknown;
  const outputs = execution.outputs[Symbol.asyncIterator]();
  for (;;) {
    const pull = await outputs.next().catch((thrown) => {
      error = thrown;
      return { done: true };
    });
    if (pull.done) break;
    events.push(pull.value.event);
    await onEvent(pull.value.event, execution);
  }
  const payloads = (type) => events.filter((event) => event.type === type).map((event) => event.payload);
  const stream = (kind) =>
    payloads('content.delta')
      .flatMap(({ streamKind, delta }) => (streamKind === kind ? [delta] : []))
      .join('');
  return { events, error, payloads, stream, text: stream('assistant_text'), completion: payloads('turn.completed')[0] };
}

export const runTurn = (session, onEvent?, overrides?) => readTurn(startTurn(session, overrides), onEvent);

/** Answers an approval with its first option of that decision: `approved` or `denied`. */
export function decide(execution, request, decision) {
  const { optionId } = request.options.find((option) => option.decision === decision);
  return execution.resolveRequest({
    resolution: { requestKind: 'approval', requestId: request.requestId, disposition: 'selected', optionId },
  });
}
