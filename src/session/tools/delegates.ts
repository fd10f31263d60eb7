import { decide, type Policy } from '../../conversation/policy/permissions.js';
import { commandOf, statedPaths } from '../../conversation/policy/tool-reading.js';
import { resolutionOf } from '../../conversation/request-relay.js';
import type { DelegatedRun, DelegationExecutor } from '../../orchestration/contracts.js';
import { createDelegationCoordinator } from '../../orchestration/coordinator.js';
import { createChildExecutor, type DelegatedSessionOpening } from '../../orchestration/executors/session-executor.js';
import type { DelegatedRequest } from '../../orchestration/options.js';
import type { AgentRequestResolution } from '../../protocol/requests.js';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import { settleAll } from '../../support/cleanup.js';
import { messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { WarningQueue } from '../../support/warning-queue.js';
import { type OpenConversation, openConversation } from '../agent/open-conversation.js';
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
  // The coordinator runs only the targets that it was given.
  const delegateOf = (run: DelegatedRun) => delegates.find(({ target }) => target.id === run.target.id) as DelegatePlan;
  const copies = delegates.some(({ isolation }) => isolation)
    ? new (await import('./task-copies.js')).TaskCopies(plan, policy, shared.writers)
    : undefined;

  function open({ run, resume, signal }: DelegatedSessionOpening<SessionBinding>): Promise<OpenConversation> {
    const own = copies?.running.get(run.runId)?.plan ?? delegateOf(run);
    const warnings = new WarningQueue({
      repeats: true,
      alsoTell: (code, message) => warn(code, `${run.target.id}: ${message}`),
    });
    return openConversation({ plan: { ...own, resume, signal }, warnings, ...shared, isDelegate: true });
  }

  const inPlace = createChildExecutor({}, open);
  // A follow-up is resumed in a fresh copy, so that it sees what the parent has done meanwhile.
  const inCopies = createChildExecutor({ maxIdleSessions: 0 }, open);
  const executor: DelegationExecutor = {
    run(run, context) {
      const { isolation } = delegateOf(run);
      if (!copies || !isolation) return inPlace.run(run, context);
      return copies.run(run, isolation, context.signal, (placed) => inCopies.run(placed, context));
    },
    dispose: () => settleAll([inPlace.dispose(), inCopies.dispose()]),
  };
  const timeoutMs = plan.limits?.promptTimeoutMs;
  const coordinator = await createDelegationCoordinator({
    targets: delegates.map(({ target }) => target),
    executor,
    limits: { runTimeoutMs: timeoutMs && Math.ceil(Math.min(timeoutMs, LONGEST_RUN_MS)) },
    onRequest: (asked) => answer(asked, copies?.running.get(asked.task.runId)?.policy ?? policy),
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
