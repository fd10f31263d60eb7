import {
  createDelegationCoordinator,
  createSessionExecutor,
  type DelegatedRequest,
  type DelegatedSession,
  type DelegatedSessionOpening,
  type DelegationTarget,
} from '../orchestration/index.js';
import type { AgentRequestResolution } from '../protocol/requests.js';
import type { AgentHostBinding } from '../runtime/host-binding.js';
import { messageOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import { decideSafely, resolutionOf } from './approvals.js';
import { type Asking, makeAgentAsk } from './asking.js';
import type { SessionBinding } from './binding.js';
import { startConversation } from './conversation.js';
import { resolveLaunch } from './launch.js';
import type { DelegateOptions, OpenSessionOptions } from './options.js';
import type { PolicyScope } from './permissions.js';

export interface Delegation {
  /** The tools with which the parent delegates. */
  readonly binding: AgentHostBinding | undefined;
  /** Cancels the children, and ends their processes. */
  release(): Promise<void>;
}

type ParentPolicy = Pick<PolicyScope, 'permissions' | 'cwd' | 'warn'>;

interface Delegate {
  readonly target: DelegationTarget;
  readonly asking: Asking;
  readonly options: OpenSessionOptions;
}

/** Finds each delegate now, so that a wrong name fails the opening. None starts until a task needs it. */
export async function startDelegation(parent: OpenSessionOptions, policy: ParentPolicy): Promise<Delegation> {
  const delegates: Delegate[] = [];
  for (const choice of parent.delegates ?? []) {
    delegates.push(await findDelegate(typeof choice === 'string' ? { agent: choice } : choice, parent, policy));
  }

  async function open({
    run,
    resume,
    signal,
  }: DelegatedSessionOpening<SessionBinding>): Promise<DelegatedSession<SessionBinding>> {
    // The coordinator runs only the targets that it was given.
    const { asking, options } = delegates.find(({ target }) => target.id === run.target.id) as Delegate;
    const { source, binding, release } = await startConversation(asking, { ...options, resume, signal });
    return { binding, startTurn: (input) => source.startTurn(input), close: release };
  }

  const coordinator = await createDelegationCoordinator({
    targets: delegates.map(({ target }) => target),
    executor: createSessionExecutor({ open }),
    onRequest: (asked) => answer(asked, policy),
    onEvent: parent.onDelegateEvent,
    onStatus: parent.onDelegateStatus,
    onError: (error, { targetId }) =>
      policy.warn('delegate_failed', `A task of ${targetId} met an error: ${messageOf(error)}`),
  });
  const binding = coordinator.bindParent({ parentId: 'parent', workingDirectory: policy.cwd }).createHostBinding();
  return { binding, release: () => coordinator.dispose() };
}

async function findDelegate(
  { name, description, ...own }: DelegateOptions,
  { env, host, limits }: OpenSessionOptions,
  { permissions, cwd, warn }: ParentPolicy,
): Promise<Delegate> {
  const options = { host, limits, cwd, ...own, env: own.env ?? env };
  const launch = await resolveLaunch(options);
  const target = { id: name ?? launch.name, description: description ?? launch.known?.title };
  return { target, asking: makeAgentAsk(launch, permissions, warn), options };
}

/** A child is held to its parent's policy. It has none of the host's tools. */
async function answer(
  { request, target, signal }: DelegatedRequest,
  policy: ParentPolicy,
): Promise<AgentRequestResolution> {
  const { requestKind, requestId } = request;
  if (requestKind !== 'approval') return { requestKind, requestId, disposition: 'canceled' };
  const option = await decideSafely(request, { ...policy, isHostTool: () => false, delegate: target.id }, signal);
  if (option?.decision !== 'approved' && !signal.aborted) {
    policy.warn('delegate_denied', `${target.id} was denied: ${quote(request.subject.title)}`);
  }
  return resolutionOf(request, option);
}
