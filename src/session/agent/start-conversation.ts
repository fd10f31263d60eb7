import { AcpHostError } from '../../conversation/errors.js';
import type { KnownWriters } from '../../conversation/policy/known-writers.js';
import type { Budget } from '../../conversation/spending/budget.js';
import type { Meter } from '../../conversation/spending/meter.js';
import type { Tracing } from '../../conversation/tracing/tracing.js';
import { type AgentSessionId, parseAgentConfigurationRevisionId } from '../../protocol/ids.js';
import type { AcpHostFacilities } from '../../provider/facilities/contracts.js';
import type { AgentProviderInstance } from '../../runtime/contracts.js';
import { AgentProviderContractError } from '../../runtime/errors.js';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import type { AgentProviderSession } from '../../runtime/session-contracts.js';
import { ignore } from '../../support/cleanup.js';
import { maskSecrets } from '../../support/mask-secrets.js';
import { quote } from '../../support/text.js';
import type { WarningQueue } from '../../support/warning-queue.js';
import { startWithContext } from '../context/launch-routes.js';
import { hasLocalFacility } from '../facilities/local-facilities.js';
import { assertCarries, type DriverOptions, type Launch } from '../placements/placement.js';
import { bypassingProxyForLoopback } from '../placements/variables.js';
import type { Plan } from '../plan/types.js';
import { servedOverLoopback } from '../tools/host-tools.js';
import type { Subscribers } from '../watching/subscribers.js';
import { featureUnsupported } from './agent-info.js';
import { askingDialect, planLaunch } from './asking.js';
import type { FoundAgent } from './found-agent.js';
import { startAgent, unattendedSignIn } from './start-agent.js';

export interface ConversationOpening {
  readonly budget?: Budget;
  readonly tracing?: Tracing;
  readonly writers: KnownWriters;
  readonly plan: Plan;
  readonly warnings: WarningQueue;
  readonly hostBinding?: AgentHostBinding;
  readonly subscribers?: Subscribers;
  /** A delegate's turns are traced here. A session's own are traced in the context of each prompt. */
  readonly isDelegate?: boolean;
}

export function startPlannedAgent(
  opening: ConversationOpening,
  meter: Meter,
  onToolsReached: () => void,
  onSandbox: Launch['onSandbox'],
): Promise<AgentProviderInstance> {
  const { plan, warnings, hostBinding, subscribers } = opening;
  const { agent, rules } = plan;
  const transcript = subscribers?.transcript;
  const launch = { ...planLaunch(plan, warnings.add), onSandbox };
  if (hostBinding) assertCarries(agent.placement, 'loopback ports', 'tools and delegates');
  if (hasLocalFacility(plan.host)) assertCarries(agent.placement, 'local paths', 'workspaceFiles and localTerminals');
  if (hostBinding) launch.env = bypassingProxyForLoopback(launch.env);
  const driverOptions: Partial<DriverOptions> = {
    dialect: askingDialect(agent, rules, warnings.add),
    signInMethod: plan.signInMethod ?? unattendedSignIn(agent, launch),
    host: facilitiesFor(agent, plan.host),
    mcpServers: plan.mcpServers,
    onReplay: transcript && ((event) => transcript.add(event)),
    onCost: meter.onCost,
    maskDetail: (text) => maskSecrets(text, [launch.env, launch.args, plan.mcpServers, agent.address]),
    onTitleChange: subscribers?.show,
    onSettingsChange: plan.onSettingsChange,
    sessionMcpBinding: hostBinding && servedOverLoopback(onToolsReached),
    // Each turn has a deadline of its own, which may be longer than the default.
    limits: { promptTimeoutMs: Number.POSITIVE_INFINITY },
  };
  return startWithContext(agent, plan.instructions, launch, (routed, context) =>
    startAgent(agent, routed, plan, { ...driverOptions, ...context }),
  );
}

export function createOrResume(
  { adapter, capabilities }: AgentProviderInstance,
  sessionId: AgentSessionId,
  { plan: { agent, resume, fork, signal }, hostBinding }: ConversationOpening,
): Promise<AgentProviderSession> {
  const { name, placement } = agent;
  if (hostBinding && adapter.hostBinding.kind === 'unsupported') {
    throw new AgentProviderContractError(
      capabilities.providerKey,
      'host_binding_unsupported',
      `${quote(name)} does not declare mcpCapabilities.http, which tools and delegates need. Leave them out, or choose another agent.`,
    );
  }
  const revision = parseAgentConfigurationRevisionId('initial');
  const opening = {
    sessionId,
    workingDirectory: placement.cwd,
    configuration: { kind: 'selected' as const, revision, catalogRevision: 1, selections: [] },
    hostBinding,
    signal,
  };
  if (fork && !adapter.account?.forks) throw featureUnsupported(name, 'fork a conversation', 'Resume it instead.');
  const forkOf = fork && { conversationId: fork.conversationId };
  if (!resume) return adapter.createSession({ ...opening, forkOf, onBindingCreated: ignore });
  if (adapter.resumption.kind === 'unsupported') {
    throw new AcpHostError('resume_unsupported', `${quote(name)} cannot resume a conversation. Start a new one.`);
  }
  return adapter.resumption.resumeSession({ ...opening, binding: { conversationId: resume.conversationId } });
}

function facilitiesFor({ definition }: FoundAgent, host: AcpHostFacilities | undefined): AcpHostFacilities | undefined {
  if (!host || definition?.acceptsHostFs !== false) return host;
  return { form: host.form?.bind(host), url: host.url?.bind(host), createTerminal: host.createTerminal?.bind(host) };
}
