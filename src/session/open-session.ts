import { KnownWriters } from '../conversation/policy/known-writers.js';
import type { Policy } from '../conversation/policy/permissions.js';
import { Budget } from '../conversation/spending/budget.js';
import { DEFAULT_ACP_PROVIDER_LIMITS } from '../provider/limits.js';
import { settleAll } from '../support/cleanup.js';
import { createPacer } from '../support/pacer.js';
import { WarningQueue } from '../support/warning-queue.js';
import type { Transcript } from '../transcript/types.js';
import type { CopyHandle } from '../workspace/copy/copy-handle.js';
import { openConversation } from './agent/open-conversation.js';
import { checkAfterKilledHosts } from './agent/sandbox.js';
import { workspaceOf } from './agent/workspace.js';
import { ChangeTracking } from './change-tracking.js';
import type { OpenSessionOptions } from './options.js';
import { planSession } from './plan/plan.js';
import type { SessionPlan } from './plan/types.js';
import { createSession, type Session } from './session.js';
import { bindTools, callsOneOf } from './tools/host-tools.js';
import { SessionTranscript } from './watching/session-transcript.js';
import { Subscribers } from './watching/subscribers.js';

const awaitTurnToOpen = createPacer();

/** Starts an agent and opens a conversation with it. If that fails, nothing is left running. */
export function openSession(
  options: OpenSessionOptions & { readonly transcript: true | Partial<Transcript['limits']> },
): Promise<Session & { readonly transcript: Transcript }>;
export function openSession(options: OpenSessionOptions): Promise<Session>;
export async function openSession(given: OpenSessionOptions): Promise<Session> {
  // The caller may go on to change its object for the next session.
  const options = { ...given };
  await awaitTurnToOpen();
  const warnings = new WarningQueue({ repeats: true });
  const isIsolated = options.isolate || (options.resume ?? options.fork)?.workspace !== undefined;
  const { plan, handle } = isIsolated
    ? await (await import('./plan/isolation.js')).planInCopy(options, warnings.add)
    : { plan: await planSession(options, warnings.add), handle: undefined };
  try {
    await checkAfterKilledHosts(plan.agent.placement, warnings.add);
    return await startSession(plan, warnings, handle);
  } catch (error) {
    await handle?.close();
    throw error;
  }
}

async function startSession(plan: SessionPlan, warnings: WarningQueue, handle?: CopyHandle): Promise<Session> {
  const { agent, permissions, allowCommands, transcript, budget, tracer, traceContent = false } = plan;
  const warn = warnings.add;
  const workspace = workspaceOf(agent, plan.delegates);
  const tracking = new ChangeTracking(workspace, plan, warn, handle);
  const subscribers = new Subscribers(
    transcript ? new SessionTranscript(transcript === true ? {} : transcript) : undefined,
    warn,
  );
  const shared = {
    writers: new KnownWriters(),
    budget: budget && new Budget(budget, warn),
    tracing: tracer && new (await import('../conversation/tracing/tracing.js')).Tracing(tracer, traceContent),
  };
  // A delegate is held to this policy too, but has none of the host's tools.
  const originals = agent.copy && !agent.placement.confines ? [agent.copy.record.top] : [];
  const policy: Policy = { permissions, allowCommands, workspace, originals, isHostTool: () => false, warn };
  const delegates =
    plan.delegates.length > 0
      ? await (await import('./tools/delegates.js')).startDelegates(plan, policy, shared)
      : undefined;
  try {
    const hostBinding = bindTools(plan.tools ?? {}, delegates?.binding, warn);
    const isHostTool = callsOneOf(hostBinding, warn);
    const opened = await openConversation({ plan, warnings, hostBinding, subscribers, ...shared });
    tracking.warmUp();
    return createSession({
      ...opened,
      warnings: [...warnings.waiting],
      policy: { ...policy, isHostTool },
      recipient: { found: agent, agent: opened.agent, workspace },
      subscribers,
      budget: shared.budget,
      tracing: shared.tracing,
      tracking,
      defaultTimeoutMs: plan.limits?.promptTimeoutMs ?? DEFAULT_ACP_PROVIDER_LIMITS.promptTimeoutMs,
      lifetime: plan.signal,
      close: () => settleAll([opened.close(), delegates?.release()]),
    });
  } catch (error) {
    await delegates?.release();
    throw error;
  }
}
