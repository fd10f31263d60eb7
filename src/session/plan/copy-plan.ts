import { isWithin } from '../../sandbox/files/mounts.js';
import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { findTop } from '../../workspace/copy/make-copy.js';
import { locateStore } from '../../workspace/copy/store.js';
import type { FoundAgent } from '../agent/found-agent.js';
import type { OpenSessionOptions } from '../options.js';
import type { DelegateIsolation } from './types.js';

/** Says what is to be copied for an agent, and where to. It refuses a copy that could not protect the project. */
export async function planCopy(agent: FoundAgent, env: OpenSessionOptions['env']): Promise<DelegateIsolation['order']> {
  const project = agent.copy?.project ?? agent.placement.cwd;
  const store = await locateStore(env);
  const top = agent.copy?.record.top ?? findTop(project, store.home, store.path);
  assertApart(
    agent.additionalDirectories.filter((folder) => !isWithin(project, folder)),
    top,
  );
  return { store, project, top, agent: agent.name, isForSandbox: Boolean(agent.placement.confines) };
}

export function assertOwnProcesses({ agent, via, delegates }: OpenSessionOptions): void {
  const agents: unknown[] = [agent, ...(Array.isArray(delegates) ? delegates.map((one) => Object(one).agent) : [])];
  if (via || agents.some((one) => 'url' in Object(one)))
    throw invalidOptions('isolate makes its copy on this machine, where a remote agent cannot work. Leave it out.');
  if (agents.some((one) => 'connect' in Object(one)))
    throw invalidOptions(
      'isolate cannot move an agent on your own connection into the copy. Give its command instead.',
    );
}

function assertApart(additionalDirectories: readonly string[], top: string): void {
  const overlapping = additionalDirectories.find((folder) => isWithin(folder, top) || isWithin(top, folder));
  if (overlapping === undefined) return;
  throw invalidOptions(
    `The additional directory ${quote(overlapping)} would let the agent change ${quote(top)}, which isolate protects. Leave it out, or set cwd to a folder that holds both.`,
  );
}
