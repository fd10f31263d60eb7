import type { AskingRules } from '../../agents/known-agent.js';
import { decide, type Policy } from '../../conversation/policy/permissions.js';
import { commandOf, statedPaths } from '../../conversation/policy/tool-reading.js';
import type { Workspace } from '../../conversation/policy/workspace.js';
import { resolutionOf } from '../../conversation/request-relay.js';
import type { DelegationTarget } from '../../orchestration/contracts.js';
import { createDelegationCoordinator } from '../../orchestration/coordinator.js';
import { createChildExecutor } from '../../orchestration/executors/session-executor.js';
import type { DelegatedRequest } from '../../orchestration/options.js';
import type { AgentRequestResolution } from '../../protocol/requests.js';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import type { Warn } from '../../support/codes.js';
import { invalidOptions, messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { WarningQueue } from '../../support/warning-queue.js';
import { askingRulesFor, planLaunch } from '../agent/asking.js';
import { type FoundAgent, findAgent } from '../agent/find-agent.js';
import { openConversation } from '../agent/open-conversation.js';
import { workspaceOf } from '../agent/workspace.js';
import type { SessionBinding } from '../binding.js';
import { contextOf, withRoutes } from '../context/launch-routes.js';
import type { DelegateOptions, OpenSessionOptions } from '../options.js';
import type { Accounts } from '../results/accounts.js';
import { forgettingReadTasks } from './forget-read-tasks.js';

export interface Delegates {
  /** The tools with which the parent delegates. */
  readonly binding: AgentHostBinding | undefined;
  /** The folder that they share with the parent. It protects the settings of them all. */
  readonly workspace: Workspace;
  /** Cancels the children, and ends their processes. */
  release(): Promise<void>;
}

const CLEANUP_KINDS: readonly string[] = ['ended_by_mark', 'sandbox', 'remote_cleanup'];

interface Delegate {
  readonly target: DelegationTarget;
  readonly agent: FoundAgent;
  readonly rules: AskingRules;
  readonly options: OpenSessionOptions;
}

/** Finds each delegate now, so that a wrong name fails the opening. None starts until a task needs it. */
export async function startDelegates(
  parent: FoundAgent,
  options: OpenSessionOptions,
  accounts: Accounts,
  warn: Warn,
): Promise<Delegates> {
  const { cwd } = parent.placement;
  const delegates: Delegate[] = [];
  for (const choice of options.delegates ?? []) {
    delegates.push(
      await findDelegate(typeof choice === 'string' ? { agent: choice } : choice, { ...options, cwd }, warn),
    );
  }
  const stray = delegates.find(({ agent }) => agent.placement.location !== parent.placement.location);
  if (stray)
    throw invalidOptions(
      `The delegate ${quote(stray.target.id)} must run on the same machine as its parent, whose folder it shares.`,
    );
  const workspace = workspaceOf(
    parent,
    delegates.map(({ agent }) => agent),
  );
  // A child is held to its parent's policy. It has none of the host's tools.
  const { permissions = 'deny', allowCommands = [] } = options;
  const policy: Policy = { permissions, allowCommands: [...allowCommands], workspace, isHostTool: () => false, warn };

  const coordinator = await createDelegationCoordinator({
    targets: delegates.map(({ target }) => target),
    executor: createChildExecutor<SessionBinding>({}, ({ run, resume, signal }) => {
      // The coordinator runs only the targets that it was given.
      const delegate = delegates.find(({ target }) => target.id === run.target.id) as Delegate;
      const warnings = new WarningQueue({
        repeats: true,
        alsoTell: (code, message) => warn(code, `${run.target.id}: ${message}`),
      });
      return openConversation({
        ...delegate,
        options: { ...delegate.options, resume, signal },
        warnings,
        accounts,
        isDelegate: true,
      });
    }),
    onRequest: (asked) => answer(asked, policy),
    onEvent: options.onDelegateEvent,
    onStatus: options.onDelegateStatus,
    onError: (error, { targetId }) =>
      warn('delegate_failed', `A task of ${targetId} met an error: ${messageOf(error)}`),
  });
  const tools = coordinator.bindParent({ parentId: 'parent', workingDirectory: cwd }).createHostBinding();
  const binding = tools && forgettingReadTasks(tools, coordinator, warn);
  return { binding, workspace, release: () => coordinator.dispose() };
}

async function findDelegate(
  { name, description, ...own }: DelegateOptions,
  parent: OpenSessionOptions,
  warn: Warn,
): Promise<Delegate> {
  const { cwd, env, host, limits, permissions = 'deny', descendants, sandbox, onDiagnostic } = parent;
  const hasOwnConnection = typeof own.agent === 'object' && ('connect' in own.agent || 'url' in own.agent);
  const cleanup: Partial<OpenSessionOptions> = {
    descendants: hasOwnConnection ? undefined : descendants,
    // A delegate's frames would be taken for its parent's, as in a recording.
    onDiagnostic: onDiagnostic && ((seen) => CLEANUP_KINDS.includes(seen.kind) && onDiagnostic(seen)),
  };
  const options = {
    ...cleanup,
    cwd,
    host,
    limits,
    permissions,
    sandbox,
    via: hasOwnConnection ? undefined : parent.via,
    allowCommands: parent.allowCommands,
    additionalDirectories: parent.additionalDirectories,
    ...own,
    env: own.env ?? (hasOwnConnection ? undefined : env),
  };
  const agent = await findAgent(options);
  const rules = askingRulesFor(agent, permissions, warn);
  // Rules that cannot be joined with the caller's variables must fail the opening, not the first task.
  withRoutes(agent, planLaunch(agent, rules, options), contextOf(agent, own.instructions));
  const target = { id: name ?? agent.name, description: description ?? agent.definition?.title };
  return { target, agent, rules, options };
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
