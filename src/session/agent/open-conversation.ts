import { homedir } from 'node:os';
import { unverifiedAgents } from '../../agents/agent-names.js';
import type { AskingRules } from '../../agents/known-agent.js';
import { Conversation } from '../../conversation/conversation.js';
import { AcpHostError } from '../../conversation/errors.js';
import { BypassWatch } from '../../conversation/policy/bypass-watch.js';
import { type SettingChoices, Settings } from '../../conversation/settings.js';
import { Meter } from '../../conversation/spending/meter.js';
import type { TracedAgent } from '../../conversation/tracing/turn-span.js';
import type { TurnStep } from '../../conversation/turn-contracts.js';
import type { AgentTurnCompletion } from '../../protocol/events.js';
import { type AgentSessionId, parseAgentConfigurationRevisionId, parseAgentSessionId } from '../../protocol/ids.js';
import type { AcpHostFacilities } from '../../provider/facilities/contracts.js';
import type { AgentProviderInstance } from '../../runtime/contracts.js';
import { AgentProviderContractError, cleanUpAfter } from '../../runtime/errors.js';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import type { AgentProviderConfiguration, AgentProviderSession } from '../../runtime/session-contracts.js';
import { ignore } from '../../support/cleanup.js';
import { AgentProcessError } from '../../support/errors.js';
import { maskSecrets } from '../../support/mask-secrets.js';
import { quote } from '../../support/text.js';
import type { WarningQueue } from '../../support/warning-queue.js';
import { bindingFor, type SessionBinding } from '../binding.js';
import { assertDirectoriesArrive, planInstructions } from '../context/delivery.js';
import { startWithContext } from '../context/launch-routes.js';
import { hasLocalFacility } from '../facilities/local-facilities.js';
import type { OpenSessionOptions } from '../options.js';
import { assertCarries, type DriverOptions } from '../placements/placement.js';
import { bypassingProxyForLoopback } from '../placements/variables.js';
import type { Accounts } from '../results/accounts.js';
import { servedOverLoopback } from '../tools/host-tools.js';
import type { Subscribers } from '../watching/subscribers.js';
import { type AgentInfo, featureUnsupported, readAgentInfo } from './agent-info.js';
import { askingDialect, planLaunch, rulesForVersion } from './asking.js';
import type { FoundAgent } from './find-agent.js';
import { startAgent, unattendedSignIn } from './start-agent.js';
import { describeClosedServers, describeWithheld } from './withheld.js';
import { workspaceOf } from './workspace.js';

const MAX_NAMED_REFUSALS = 5;

export interface ConversationOpening {
  readonly agent: FoundAgent;
  readonly rules: AskingRules;
  readonly options: OpenSessionOptions;
  readonly warnings: WarningQueue;
  readonly hostBinding?: AgentHostBinding;
  readonly subscribers?: Subscribers;
  readonly accounts: Accounts;
  /** A delegate's turns are traced here. A session's own are traced in the context of each prompt. */
  readonly isDelegate?: boolean;
}

/** A running agent with one open conversation, whose settings are confirmed. */
export interface OpenConversation {
  readonly conversation: Conversation;
  readonly source: AgentProviderSession;
  readonly sessionId: AgentSessionId;
  readonly binding: SessionBinding;
  readonly agent: AgentInfo;
  readonly capabilities: AgentProviderInstance['capabilities'];
  readonly settings: Settings;
  readonly traced: TracedAgent;
  close(): Promise<void>;
}

/** Opens the conversation of a session or of a delegate. If it fails, nothing is left running. */
export async function openConversation(opening: ConversationOpening): Promise<OpenConversation> {
  const { agent, options } = opening;
  if (!agent.confined) return open(opening);
  const closedServers = describeClosedServers(agent.confined);
  if (closedServers) opening.warnings.add('sandbox_withheld', closedServers);
  const refusals: string[] = [];
  const onDiagnostic: OpenSessionOptions['onDiagnostic'] = (seen) => {
    if (seen.kind === 'sandbox' && seen.code === 'sandbox_host_refused') refusals.push(seen.text);
    return options.onDiagnostic?.(seen);
  };
  try {
    return await open({ ...opening, options: { ...options, onDiagnostic } });
  } catch (error) {
    // An agent that lacks its key asks for a sign-in, or just exits.
    if (error instanceof AgentProcessError && (error.code === 'acp_authentication_required' || error.exitStatus))
      addToMessage(error, [describeWithheld(agent.confined), ...refusals.slice(0, MAX_NAMED_REFUSALS)]);
    throw error;
  }
}

/** The error keeps its class and its fields. Node prints the stack, which has its own copy of the message. */
function addToMessage(error: Error, sentences: readonly string[]): void {
  const message = [error.message, ...sentences].join(' ');
  error.stack = error.stack?.replace(error.message, () => message);
  error.message = message;
}

async function open(opening: ConversationOpening): Promise<OpenConversation> {
  const { agent, rules, options, warnings, accounts } = opening;
  warnIfUnverified(opening);
  let toolsReached = false;
  const meter = new Meter({
    agentName: agent.name,
    usageScope: agent.definition?.usageScope,
    outputIncludesThoughts: agent.definition?.dialect?.outputIncludesThoughts,
    continues: Boolean(options.resume ?? options.fork),
    budget: accounts.budget,
  });
  const instance = await start(opening, meter, () => {
    toolsReached = true;
  });
  const close = (): Promise<void> => instance.dispose();
  try {
    const info = await readAgentInfo(agent, instance);
    const held = rulesForVersion({ agent, rules, permissions: options.permissions ?? 'deny' }, info, warnings.add);
    assertDirectoriesArrive(agent, info);
    const { inPrompt, forBinding } = planInstructions(agent, info, options, warnings.add);
    const sessionId = parseAgentSessionId(crypto.randomUUID());
    const source = await createOrResume(instance, sessionId, opening);
    // This layer always asks the driver for selectable settings.
    const port = source.configuration as Extract<AgentProviderConfiguration, { kind: 'selectable' }>;
    const settings = new Settings(port, held.settings);
    const unreviewed = await unreviewedSettings(opening, settings);
    if (unreviewed) await settings.apply({ config: unreviewed }, options.signal);
    await settings.apply(options, options.signal);
    options.signal?.throwIfAborted();

    async function restoreAskingMode(): Promise<void> {
      if (await settings.restoreAskingMode())
        warnings.add('asking_mode_restored', 'The agent had left the mode in which it asks, and was put back.');
    }

    function explainEnding(completion?: AgentTurnCompletion): void {
      if (!completion) return;
      // Some agents report a model that they cannot reach as a refusal.
      if (agent.confined && (completion.outcome === 'failed' || completion.reason === 'refusal'))
        warnings.add('sandbox_withheld', describeWithheld(agent.confined));
      // A turn that was cut short may have ended before the agent came to the tools.
      if (!opening.hostBinding || toolsReached || completion.outcome !== 'completed') return;
      const remedy =
        agent.definition?.mcpRemedy ?? 'Check that its settings allow MCP servers, and that it can reach 127.0.0.1.';
      warnings.add(
        'host_tools_unlisted',
        `${quote(agent.name)} never asked for the host's tools, so its model had none of them. ${remedy}`,
      );
    }

    const { conversationId } = source.binding;
    const traced = {
      name: agent.name,
      version: info.version,
      conversationId,
      like: agent.definition?.name,
      model: () => settings.model,
      usage: () => meter.turnUsage,
    };
    const span = opening.isDelegate ? accounts.tracing?.observeDelegate(traced) : undefined;
    return {
      conversation: new Conversation({
        source: inPrompt?.wrap(source) ?? source,
        sessionId,
        warnings,
        steps: [
          ...policySteps(opening),
          { beforePrompt: restoreAskingMode },
          meter,
          { conclude: explainEnding },
          inPrompt,
          span,
        ].filter((step) => step !== undefined),
        listeners: opening.subscribers,
      }),
      source,
      sessionId,
      binding: { ...bindingFor(agent, conversationId), ...forBinding },
      agent: info,
      capabilities: instance.capabilities,
      settings,
      traced,
      close,
    };
  } catch (error) {
    throw await cleanUpAfter(instance.capabilities.providerKey, error, close);
  }
}

function warnIfUnverified({ agent: { name, definition }, warnings }: ConversationOpening): void {
  if (!unverifiedAgents().some((agent) => agent === definition)) return;
  warnings.add(
    'agent_unverified',
    `${quote(name)} is unverified: acp-host is not tested with it. To check it, run: acp-host doctor --agent ${definition?.name}`,
  );
}

function policySteps({ agent, options, warnings }: ConversationOpening): TurnStep[] {
  const { definition, placement } = agent;
  if (options.permissions === 'all') return [];
  // Under a preset, the sandbox also takes versions that do not ask.
  const cancels =
    definition?.asking.kind === 'asks' && (!placement.confines || typeof options.permissions === 'function');
  const mayEditUnasked = Boolean(placement.confines) && options.permissions === 'edits';
  const home = placement.planLaunch().env.HOME || homedir();
  return [new BypassWatch(workspaceOf(agent), warnings.add, { home, cancels, mayEditUnasked })];
}

/** With the sandbox as the limit, `'all'` means all. What the caller's own `config` sets is left to it. */
async function unreviewedSettings(
  { agent, options }: ConversationOpening,
  settings: Settings,
): Promise<SettingChoices['config']> {
  const unreviewed = agent.definition?.sandbox?.unreviewed;
  if (!unreviewed || options.permissions !== 'all' || !agent.placement.confines) return undefined;
  // The user never chose these, so a version of the agent that lacks one keeps its own.
  const offered = await settings.list();
  const isOffered = (name: string, value: string | boolean): boolean =>
    offered.some(
      (setting) =>
        setting.name === name &&
        (typeof setting.value === 'boolean' || setting.choices.some((choice) => choice.name === value)),
    );
  return Object.fromEntries(
    Object.entries(unreviewed).filter(
      ([name, value]) => options.config?.[name] === undefined && isOffered(name, value),
    ),
  );
}

function start(opening: ConversationOpening, meter: Meter, onToolsReached: () => void): Promise<AgentProviderInstance> {
  const { agent, rules, options, warnings, hostBinding, subscribers } = opening;
  const transcript = subscribers?.transcript;
  const launch = planLaunch(agent, rules, options, warnings.add);
  if (hostBinding) assertCarries(agent.placement, 'loopback ports', 'tools and delegates');
  if (hasLocalFacility(options.host))
    assertCarries(agent.placement, 'local paths', 'workspaceFiles and localTerminals');
  if (hostBinding) launch.env = bypassingProxyForLoopback(launch.env);
  const address = typeof options.agent === 'object' &&
    'url' in options.agent && [options.agent.url, options.agent.headers];
  const driverOptions: Partial<DriverOptions> = {
    dialect: askingDialect(agent, rules, warnings.add),
    signInMethod: options.signInMethod ?? unattendedSignIn(agent, launch),
    host: facilitiesFor(agent, options.host),
    mcpServers: options.mcpServers,
    onReplay: transcript && ((event) => transcript.add(event)),
    onCost: meter.onCost,
    maskDetail: (text) => maskSecrets(text, [launch.env, launch.args, options.mcpServers, address]),
    onTitleChange: subscribers?.show,
    sessionMcpBinding: hostBinding && servedOverLoopback(onToolsReached),
    // Each turn has a deadline of its own, which may be longer than the default.
    limits: { promptTimeoutMs: Number.POSITIVE_INFINITY },
  };
  return startWithContext(agent, options.instructions, launch, (routed, context) =>
    startAgent(agent, routed, options, { ...driverOptions, ...context }),
  );
}

function createOrResume(
  { adapter, capabilities }: AgentProviderInstance,
  sessionId: AgentSessionId,
  { agent: { name, placement }, options: { resume, fork, signal }, hostBinding }: ConversationOpening,
): Promise<AgentProviderSession> {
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
