import { parseAgentConfigurationRevisionId, parseAgentSessionId } from '../protocol/ids.js';
import type { AcpHostFacilities } from '../provider/facilities/contracts.js';
import { DEFAULT_ACP_PROVIDER_LIMITS } from '../provider/limits.js';
import type { AgentProviderInstance } from '../runtime/contracts.js';
import { cleanUpAfter } from '../runtime/errors.js';
import type { AgentHostBinding } from '../runtime/host-binding.js';
import type { AgentProviderSession } from '../runtime/session-contracts.js';
import { ignore } from '../support/cleanup.js';
import { parseOptions } from '../support/options.js';
import { quote } from '../support/text.js';
import { readAgentInfo } from './agent-info.js';
import { makeAgentAsk } from './asking.js';
import { assertResumable } from './binding.js';
import { bypassingProxyForLoopback } from './environment.js';
import { AcpHostError } from './errors.js';
import { type Launch, resolveLaunch, startAgent } from './launch.js';
import { type OpenSessionOptions, openSessionOptionsSchema } from './options.js';
import type { PolicyScope } from './permissions.js';
import { createSession, type Session } from './session.js';
import { Settings } from './settings.js';
import { bindTools, HOST_SERVER_NAME, servedOverLoopback } from './tools.js';
import { Warnings } from './warnings.js';

/** Starts an agent and opens a conversation with it. If that fails, nothing is left running. */
export async function openSession(options: OpenSessionOptions): Promise<Session> {
  parseOptions(openSessionOptionsSchema, options, 'openSession options');
  const { permissions = 'deny', resume, tools = {}, signal } = options;
  const warnings = new Warnings();
  const found = await resolveLaunch({ ...options, cwd: options.cwd ?? resume?.cwd });
  if (resume) assertResumable(resume, found);
  if (!found.known && permissions !== 'all') {
    warnings.add(
      'policy_may_not_hold',
      `${quote(found.name)} is not a known agent, so nothing makes it ask before it acts.`,
    );
  }

  const { launch, dialect, settings: askingSettings } = makeAgentAsk(found, permissions);
  const hostBinding = Object.keys(tools).length > 0 ? bindTools(tools, warnings.add) : undefined;
  const policy: PolicyScope = {
    permissions,
    cwd: launch.cwd,
    isHostTool: ({ serverName, toolName }) =>
      serverName === HOST_SERVER_NAME && Boolean(hostBinding?.tools.some(({ name }) => name === toolName)),
    warn: warnings.add,
  };
  const instance = await startAgent(
    hostBinding ? { ...launch, env: bypassingProxyForLoopback(launch.env) } : launch,
    options,
    {
      dialect,
      host: facilitiesFor(launch, options.host),
      mcpServers: options.mcpServers,
      sessionMcpBinding: hostBinding && servedOverLoopback,
      // Each turn has a deadline of its own, which may be longer than the default.
      limits: { promptTimeoutMs: Number.POSITIVE_INFINITY },
    },
  );

  const release = (): Promise<void> => instance.dispose();
  try {
    const source = await openConversation(instance, launch, options, hostBinding);
    const settings = new Settings(source.configuration, askingSettings);
    await settings.apply(options, signal);
    const agent = await readAgentInfo(launch, instance);
    signal?.throwIfAborted();
    return createSession({
      source,
      binding: { version: 1, agent: launch.name, cwd: launch.cwd, conversationId: source.binding.conversationId },
      agent,
      settings,
      policy,
      warnings,
      defaultTimeoutMs: options.limits?.promptTimeoutMs ?? DEFAULT_ACP_PROVIDER_LIMITS.promptTimeoutMs,
      lifetime: signal,
      release,
    });
  } catch (error) {
    throw await cleanUpAfter(instance.capabilities.providerKey, error, release);
  }
}

function openConversation(
  { adapter }: AgentProviderInstance,
  { name, cwd }: Launch,
  { resume, signal }: OpenSessionOptions,
  hostBinding: AgentHostBinding | undefined,
): Promise<AgentProviderSession> {
  const revision = parseAgentConfigurationRevisionId('initial');
  const opening = {
    sessionId: parseAgentSessionId(crypto.randomUUID()),
    workingDirectory: cwd,
    configuration: { kind: 'selected' as const, revision, catalogRevision: 1, selections: [] },
    hostBinding,
    signal,
  };
  if (!resume) return adapter.createSession({ ...opening, onBindingCreated: ignore });
  if (adapter.resumption.kind === 'unsupported') {
    throw new AcpHostError('resume_unsupported', `${quote(name)} cannot resume a conversation. Start a new one.`);
  }
  return adapter.resumption.resumeSession({ ...opening, binding: { conversationId: resume.conversationId } });
}

function facilitiesFor({ known }: Launch, host: AcpHostFacilities | undefined): AcpHostFacilities | undefined {
  if (!host || known?.acceptsHostFs !== false) return host;
  return { form: host.form?.bind(host), url: host.url?.bind(host), createTerminal: host.createTerminal?.bind(host) };
}
