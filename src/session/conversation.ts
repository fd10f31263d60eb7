import { parseAgentConfigurationRevisionId, parseAgentSessionId } from '../protocol/ids.js';
import type { AcpHostFacilities } from '../provider/facilities/contracts.js';
import type { AgentProviderInstance } from '../runtime/contracts.js';
import { AgentProviderContractError, cleanUpAfter } from '../runtime/errors.js';
import type { AgentHostBinding } from '../runtime/host-binding.js';
import type { AgentProviderSession } from '../runtime/session-contracts.js';
import { ignore } from '../support/cleanup.js';
import { quote } from '../support/text.js';
import { type AgentInfo, readAgentInfo } from './agent-info.js';
import type { Asking } from './asking.js';
import type { SessionBinding } from './binding.js';
import { bypassingProxyForLoopback } from './environment.js';
import { AcpHostError } from './errors.js';
import { type Launch, startAgent } from './launch.js';
import type { OpenSessionOptions } from './options.js';
import { Settings } from './settings.js';
import { servedOverLoopback } from './tools.js';

/** A running agent with one open conversation, whose settings are confirmed. */
export interface Conversation {
  readonly source: AgentProviderSession;
  readonly binding: SessionBinding;
  readonly agent: AgentInfo;
  readonly settings: Settings;
  release(): Promise<void>;
}

/** If it fails, nothing is left running. */
export async function startConversation(
  asking: Asking,
  options: OpenSessionOptions,
  hostBinding?: AgentHostBinding,
): Promise<Conversation> {
  const { launch, dialect } = asking;
  const env = hostBinding ? bypassingProxyForLoopback(launch.env) : launch.env;
  const instance = await startAgent({ ...launch, env }, options, {
    dialect,
    host: facilitiesFor(launch, options.host),
    mcpServers: options.mcpServers,
    sessionMcpBinding: hostBinding && servedOverLoopback,
    // Each turn has a deadline of its own, which may be longer than the default.
    limits: { promptTimeoutMs: Number.POSITIVE_INFINITY },
  });

  const release = (): Promise<void> => instance.dispose();
  try {
    const source = await createOrResume(instance, launch, options, hostBinding);
    const settings = new Settings(source.configuration, asking.settings);
    await settings.apply(options, options.signal);
    const agent = await readAgentInfo(launch, instance);
    options.signal?.throwIfAborted();
    const { conversationId } = source.binding;
    return {
      source,
      binding: { version: 1, agent: launch.name, cwd: launch.cwd, conversationId },
      agent,
      settings,
      release,
    };
  } catch (error) {
    throw await cleanUpAfter(instance.capabilities.providerKey, error, release);
  }
}

function createOrResume(
  { adapter, capabilities }: AgentProviderInstance,
  { name, cwd }: Launch,
  { resume, signal }: OpenSessionOptions,
  hostBinding: AgentHostBinding | undefined,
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
