import { decide, type Policy } from '../../conversation/policy/permissions.js';
import { commandOf, statedPaths } from '../../conversation/policy/tool-reading.js';
import { resolutionOf } from '../../conversation/request-relay.js';
import { createDelegationCoordinator } from '../../orchestration/coordinator.js';
import { createChildExecutor } from '../../orchestration/executors/session-executor.js';
import type { DelegatedRequest } from '../../orchestration/options.js';
import type { AgentRequestResolution } from '../../protocol/requests.js';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import { messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { WarningQueue } from '../../support/warning-queue.js';
import { openConversation } from '../agent/open-conversation.js';
import type { ConversationOpening } from '../agent/start-conversation.js';
import type { SessionBinding } from '../binding.js';
import type { DelegatePlan, SessionPlan } from '../plan/types.js';
import { forgettingReadTasks } from './forget-read-tasks.js';

/** The most that the coordinator takes. */
const LONGEST_RUN_MS = 7 * 24 * 3_600_000;

type Shared = Pick<ConversationOpening, 'budget' | 'tracing' | 'writers'>;

export interface Delegates {
  /** The tools with which the parent delegates. */
  readonly binding: AgentHostBinding | undefined;
  /** Cancels the children, and ends their processes. */
  release(): Promise<void>;
}

/** No delegate's process starts until a task needs it. */
export async function startDelegates(plan: SessionPlan, policy: Policy, shared: Shared): Promise<Delegates> {
  const { delegates } = plan;
  const { warn, workspace } = policy;
  const executor = createChildExecutor<SessionBinding>({}, ({ run, resume, signal }) => {
    // The coordinator runs only the targets that it was given.
    const delegate = delegates.find(({ target }) => target.id === run.target.id) as DelegatePlan;
    const warnings = new WarningQueue({
      repeats: true,
      alsoTell: (code, message) => warn(code, `${run.target.id}: ${message}`),
    });
    return openConversation({ plan: { ...delegate, resume, signal }, warnings, ...shared, isDelegate: true });
  });
  const timeoutMs = plan.limits?.promptTimeoutMs;
  const coordinator = await createDelegationCoordinator({
    targets: delegates.map(({ target }) => target),
    executor,
    limits: { runTimeoutMs: timeoutMs && Math.ceil(Math.min(timeoutMs, LONGEST_RUN_MS)) },
    onRequest: (asked) => answer(asked, policy),
    onEvent: plan.onDelegateEvent,
    onStatus: plan.onDelegateStatus,
    onError: (error, { targetId }) =>
      warn('delegate_failed', `A task of ${targetId} met an error: ${messageOf(error)}`),
  });
  const tools = coordinator.bindParent({ parentId: 'parent', workingDirectory: workspace.cwd }).createHostBinding();
  const binding = tools && forgettingReadTasks(tools, coordinator, warn);
  return { binding, release: () => coordinator.dispose() };
}

async function answer({ request, target, signal }: DelegatedRequest, policy: Policy): Promise<AgentRequestResolution> {
  if (request.requestKind !== 'approval') return resolutionOf(request, undefined);
  const option = await decide(request, { ...policy, delegate: target.id }, { signal });
  if (option?.decision !== 'approved' && !signal.aborted) {
    const { title, toolCall } = request.subject;
    const action = toolCall && (commandOf(toolCall) ?? statedPaths(toolCall).join(', '));
    const detail = action && action !== title ? ` (${quote(action)})` : '';
    policy.warn('delegate_denied', `${target.id} was denied: ${quote(title)}${detail}`);
  }
  return resolutionOf(request, option);
}
