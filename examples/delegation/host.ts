// One agent delegates to another, with no account and no network: `npm run examples:delegation:acp`.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { createDelegationCoordinator } from 'acp-host/orchestration';
import * as protocol from 'acp-host/protocol';
import { createNodeAcpProviderDriver } from 'acp-host/provider/node';
import { type AgentProviderSession, createAgentProviderRegistry } from 'acp-host/runtime';
import { emptyTranscript, reduceTranscript } from 'acp-host/transcript';
import { sessionMcpBinding } from './session-mcp-binding.js';

const providerKey = protocol.parseAgentProviderKey('peer');
const instanceId = protocol.parseAgentInstanceId('peer');
const args = ['--import', import.meta.resolve('tsx'), fileURLToPath(new URL('peer.ts', import.meta.url))];
const launch = { executable: process.execPath, args, cwd: process.cwd() };
const registry = await createAgentProviderRegistry({
  drivers: [createNodeAcpProviderDriver({ providerKey, launch, configuration: 'selectable', sessionMcpBinding })],
  definitions: [{ providerKey, instanceId, driverConfiguration: {} }],
});

/** Stands for a person, who is asked and answers later. */
const person = new EventEmitter();

const coordinator = await createDelegationCoordinator({
  registry,
  targets: [
    { id: 'standard', instanceId, description: 'Everyday work', config: { effort: 'standard' } },
    { id: 'max', instanceId, description: 'Hard problems', config: { effort: 'max' } },
  ],
  async onRequest({ target, request, signal }) {
    const { requestKind, requestId } = request;
    const allow = requestKind === 'approval' && request.options.find(({ decision }) => decision === 'approved');
    if (!allow) return { requestKind, requestId, disposition: 'canceled' };
    person.emit('asked', `${target.id} asks: ${request.subject.title}`);
    await once(person, 'approves', { signal });
    return { requestKind, requestId, disposition: 'selected', optionId: allow.optionId };
  },
  onError: (error) => console.error(error),
});

try {
  await demonstrate('standard');
  await demonstrate('max');
} finally {
  await coordinator.dispose();
  await registry.dispose();
}

async function demonstrate(targetId: string): Promise<void> {
  const sessionId = protocol.parseAgentSessionId(randomUUID());
  const parent = coordinator.bindParent({ parentId: sessionId, inbox: true });
  const revision = protocol.parseAgentConfigurationRevisionId('default');
  const session = await registry.requireInstance(instanceId).adapter.createSession({
    sessionId,
    workingDirectory: process.cwd(),
    configuration: { kind: 'selected', revision, catalogRevision: 1, selections: [] },
    hostBinding: parent.createHostBinding(),
    onBindingCreated() {},
  });

  const asked = once(person, 'asked');
  console.log(`Parent, turn 1: ${await prompt(session, `Have ${targetId} review the parser.`)}`);
  const [question] = await asked;
  console.log(`Host: the parent's turn is over, and its task is ${coordinator.tasks().at(-1)?.status}. ${question}`);
  person.emit('approves');

  const entry = await parent.inbox.next();
  parent.inbox.acknowledge(entry);
  const { taskId, result } = entry;
  console.log(`Parent, turn 2: ${await prompt(session, JSON.stringify({ taskId, result }))}\n`);
  await session.close();
}

async function prompt(session: AgentProviderSession, text: string): Promise<string> {
  const turnId = protocol.parseAgentTurnId(randomUUID());
  const turn = session.startTurn({ turnId, interactionMode: 'default', parts: [{ type: 'text', text }] });
  let transcript = emptyTranscript();
  for await (const { event } of turn.outputs) transcript = reduceTranscript(transcript, event);
  return transcript.entries.flatMap((entry) => (entry.kind === 'assistant_message' ? entry.text : [])).join('\n\n');
}
