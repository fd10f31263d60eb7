import { isWithin } from '../../sandbox/files/mounts.js';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { CopyHandle } from '../../workspace/copy/copy-handle.js';
import { findTop } from '../../workspace/copy/make-copy.js';
import { openCopy } from '../../workspace/copy/open-copy.js';
import { locateStore } from '../../workspace/copy/store.js';
import { workspaceOf } from '../agent/workspace.js';
import type { OpenSessionOptions } from '../options.js';
import { planSession } from './plan.js';
import type { SessionPlan } from './types.js';

/** Plans the session in the project first, so that a wrong option fails before anything is copied, and then in its copy. */
export async function planInCopy(
  options: OpenSessionOptions,
  warn: Warn,
): Promise<{ plan: SessionPlan; handle: CopyHandle }> {
  assertOwnProcesses(options);
  const { agent, delegates, resume, fork, isolate, signal } = await planSession(options, ignore);
  const { cwd: project, writableRoots, protectedNames } = workspaceOf(agent, delegates);
  const store = await locateStore(options.env);
  const top = findTop(project, store.home, store.path);
  const additionalDirectories = agent.additionalDirectories.filter((folder) => !isWithin(project, folder));
  assertApart(additionalDirectories, top);
  const id = (resume ?? fork)?.workspace;
  const handle = await openCopy({
    ...(typeof isolate === 'object' && isolate),
    ...{ store, project, top, protectedNames, writableRoots, warn, signal },
    agent: agent.name,
    wantsOverlays: Boolean(agent.placement.confines),
    earlier: id === undefined ? undefined : { id, isFork: fork !== undefined },
  });
  try {
    const trackChanges = options.trackChanges ?? true;
    return { handle, plan: await planSession({ ...options, cwd: project, trackChanges }, warn, handle.copy) };
  } catch (error) {
    await handle.close();
    throw error;
  }
}

function assertOwnProcesses({ agent, via, delegates }: OpenSessionOptions): void {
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
