// A person takes their time over an approval while the agent's output keeps flowing.
// Needs no account or network: npx tsx examples/live-request-output.ts [milliseconds to think]
// Ctrl-C cancels the turn and takes the question away.
import { EventEmitter, on } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type AgentRequest,
  type AgentRequestResolution,
  parseAgentConfigurationRevisionId,
  parseAgentInstanceId,
  parseAgentProviderKey,
  parseAgentSessionId,
  parseAgentTurnId,
} from 'acp-host/protocol';
import { createAcpProviderDriver } from 'acp-host/provider';
import {
  type AgentProviderSession,
  type AgentProviderTurnExecution,
  createAgentProviderRegistry,
} from 'acp-host/runtime';
import { scriptedAgent } from 'acp-host/testing';

const THINKING_MS = Number(process.argv[2] ?? 2000);

/** Reads one turn. The loop never waits for the person: it hands each request to a task of its own. */
async function runAndClose(session: AgentProviderSession, interrupted: AbortSignal): Promise<void> {
  const stop = new AbortController();
  // The turn's signal covers the waits for answers too.
  const signal = AbortSignal.any([interrupted, stop.signal]);
  const execution = session.startTurn({
    turnId: parseAgentTurnId('turn:1'),
    interactionMode: 'default',
    parts: [{ type: 'text', text: 'Clean up, and run the tests.' }],
    signal,
  });
  const dialogs = new EventEmitter();
  const answering = answerRequests(execution, dialogs, signal);
  // If nobody is left to answer, the turn must not wait for ever. The failure is raised at the join.
  answering.catch(() => stop.abort());

  try {
    let dialog: AbortController | undefined;
    for await (const { event } of execution.outputs) {
      if (event.type === 'content.delta') console.log(`agent: ${JSON.stringify(event.payload.delta)}`);
      if (event.type === 'request.opened') {
        dialog = new AbortController();
        dialogs.emit('open', event.payload.request, AbortSignal.any([signal, dialog.signal]));
      }
      if (event.type === 'request.unavailable') dialog?.abort();
      if (event.type === 'turn.completed') console.log(`turn: ${event.payload.outcome}`);
    }
  } finally {
    // Cancel and close first, and join after: the task may be waiting for a person who never comes back.
    stop.abort();
    const closing = session.close({ reason: 'shutdown' });
    await Promise.allSettled([closing, answering]);
    await Promise.all([closing, answering]);
  }
}

/** Answers requests in order, until `signal` aborts. */
async function answerRequests(
  execution: AgentProviderTurnExecution,
  dialogs: EventEmitter,
  signal: AbortSignal,
): Promise<void> {
  try {
    for await (const [request, dismissed] of on(dialogs, 'open', { signal })) {
      const resolution = await askPerson(request, dismissed);
      if (!resolution) continue;
      // Whatever the receipt says, this answer is not sent again.
      const receipt = await execution.resolveRequest({ resolution });
      if (receipt.status !== 'delivered') console.log(`answer: ${receipt.error.message}`);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** Stands in for a dialog. Returns nothing if the question is taken away first. */
async function askPerson(request: AgentRequest, dismissed: AbortSignal): Promise<AgentRequestResolution | undefined> {
  const { requestKind, requestId, prompt } = request;
  console.log(`person: reading ${JSON.stringify(prompt)}`);
  const decided = await sleep(THINKING_MS, true, { signal: dismissed }).catch(() => false);
  console.log(decided ? 'person: decided' : 'person: dismissed');
  if (!decided) return undefined;
  const allow = request.requestKind === 'approval' && request.options.find(({ decision }) => decision === 'approved');
  if (!allow) return { requestKind, requestId, disposition: 'canceled' };
  return { requestKind: 'approval', requestId, disposition: 'selected', optionId: allow.optionId };
}

const agent = scriptedAgent(async (turn) => {
  const asking = turn.ask({ title: 'Delete the build folder' });
  let decision: string | undefined;
  for (let passed = 1; !decision; passed++) {
    await turn.say(`Test ${passed} passed.`);
    decision = await Promise.race([asking, sleep(250, undefined)]);
  }
  await turn.say(`The deletion was ${decision}.`);
});

const providerKey = parseAgentProviderKey('example');
const instanceId = parseAgentInstanceId('example:1');
const registry = await createAgentProviderRegistry({
  drivers: [createAcpProviderDriver({ providerKey, createConnection: agent.createConnection })],
  definitions: [{ providerKey, instanceId, driverConfiguration: {} }],
});
const interrupt = new AbortController();
process.once('SIGINT', () => interrupt.abort());

try {
  const session = await registry.requireInstance(instanceId).adapter.createSession({
    sessionId: parseAgentSessionId('session:1'),
    workingDirectory: process.cwd(),
    configuration: { kind: 'managed', revision: parseAgentConfigurationRevisionId('configuration:1') },
    onBindingCreated: (binding) => console.log(`store: ${JSON.stringify(binding)}`),
  });
  await runAndClose(session, interrupt.signal);
} finally {
  // The registry owns whatever an opening or a close failed to release, and tries it again here.
  await registry.dispose();
}
