// A coordinator over a scripted agent, for tests to share.
import { createDelegationCoordinator, createRegistryExecutor } from 'acp-host/orchestration';
import { expect, onTestFinished } from 'vitest';
import { instanceId, startScripted } from '../provider/host.js';

/** Does what its prompt says: `hang`, `ask`, or else repeats it. */
export async function obedient(turn) {
  if (turn.text === 'hang') await turn.hang();
  else await turn.say(turn.text === 'ask' ? await turn.ask({ title: 'rm -r src', input: { force: true } }) : turn.text);
}

export async function startDelegation({
  script = obedient,
  driver = {},
  idle,
  targets = [{ id: 'a' }],
  ...options
} = {}) {
  const { agent, registry } = await startScripted(script, driver);
  const errors = [];
  const coordinator = await createDelegationCoordinator({
    ...(idle ? { executor: createRegistryExecutor({ registry, ...idle }) } : { registry }),
    targets: targets.map((target) => ({ instanceId, ...target })),
    onError: (error) => errors.push(error),
    ...options,
  });
  onTestFinished(() => coordinator.dispose());
  const parent = coordinator.bindParent({ parentId: 'parent', workingDirectory: '/project', inbox: true });
  const start = (prompt, more = {}) => parent.delegate({ target: 'a', prompt, ...more }).taskId;
  const sent = (method) => agent.received.filter((message) => message.method === method).map(({ params }) => params);
  return {
    agent,
    registry,
    coordinator,
    parent,
    errors,
    start,
    sent,
    resultOf: async (taskId) => (await parent.wait(taskId)).result,
    prompts: () => sent('session/prompt').map(({ prompt }) => prompt[0].text),
    statuses: () => coordinator.tasks().map(({ status }) => status),
  };
}

/** Calls tools as a model would. Resolves to the value, or to the error. */
export function toolsOf(binding) {
  return async (toolName, input = {}) => {
    const result = await binding.invoke({ invocationId: 'call', toolName, arguments: input });
    return result.kind === 'success' ? result.value : result.error;
  };
}

export function approve({ request: { requestId, options } }) {
  const { optionId } = options.find(({ decision }) => decision === 'approved');
  return { requestKind: 'approval', requestId, disposition: 'selected', optionId };
}

export const withCode = (code) => expect.objectContaining({ code });
