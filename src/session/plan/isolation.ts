import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { CopyHandle } from '../../workspace/copy/copy-handle.js';
import { findTop } from '../../workspace/copy/make-copy.js';
import { type CopyRequest, openCopy } from '../../workspace/copy/open-copy.js';
import type { SnapshotOptions, WorkspaceSnapshot } from '../../workspace/copy/options.js';
import { Snapshot } from '../../workspace/copy/snapshot.js';
import { locateStore } from '../../workspace/copy/store.js';
import { resolveFolder } from '../agent/find-agent.js';
import { workspaceOf } from '../agent/workspace.js';
import type { OpenSessionOptions } from '../options.js';
import { assertOwnProcesses, planCopy } from './copy-plan.js';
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
  const { from, ...copying } = typeof isolate === 'object' ? isolate : {};
  const id = (resume ?? fork)?.workspace;
  const handle = await openCopy({
    ...copying,
    ...(await planCopy(agent, options.env)),
    ...(from !== undefined && startFrom(from, project)),
    ...{ protectedNames, writableRoots, warn, signal },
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

export async function takeSnapshot({
  cwd = '.',
  env,
  sandbox = false,
  signal,
  ...copying
}: SnapshotOptions): Promise<Snapshot> {
  const project = await resolveFolder(cwd);
  const store = await locateStore(env);
  const top = findTop(project, store.home, store.path);
  const withoutAgent = { agent: '', protectedNames: [], writableRoots: [] };
  return Snapshot.take(store, { ...copying, ...withoutAgent, project, top, isForSandbox: sandbox, signal });
}

/** The copy has the snapshot's time, so that what the user has edited since is not taken for a part of its base. */
function startFrom(
  snapshot: WorkspaceSnapshot,
  project: string,
): Pick<CopyRequest, 'store' | 'top' | 'source' | 'createdAt'> {
  if (!(snapshot instanceof Snapshot)) throw invalidOptions('isolate.from takes what snapshotWorkspace resolves to.');
  if (snapshot.project !== project)
    throw invalidOptions(`isolate.from is a snapshot of ${quote(snapshot.project)}. Give that folder as cwd.`);
  const { store, copy } = snapshot;
  return { store, top: copy.record.top, source: copy, createdAt: copy.createdAt };
}
