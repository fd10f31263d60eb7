import { parseAgentInstanceId, parseAgentProviderKey, safeParseAgentProviderKey } from '../../protocol/ids.js';
import type { AgentProviderInstance } from '../../runtime/contracts.js';
import { AgentProviderSessionCleanupError } from '../../runtime/errors.js';
import type { AgentOptions } from '../options.js';
import type { DriverOptions, Launch } from '../placements/placement.js';
import type { FoundAgent } from './found-agent.js';

type StartOptions = Pick<AgentOptions, 'signal' | 'onDiagnostic' | 'limits'>;

const MIB = 2 ** 20;
const MAX_ID_LENGTH = 64;
/** The provider's defaults are too small for a screenshot or a long diff. */
const ROOMY_LIMITS = { maxImageBytes: 10 * MIB, maxTotalImageBytes: 20 * MIB, maxTurnBytes: 32 * MIB };

/** Starts the agent. An installed one is held until its processes have ended. */
export async function startAgent(
  agent: FoundAgent,
  launch: Launch,
  options: StartOptions,
  driverOptions: Partial<DriverOptions>,
): Promise<AgentProviderInstance> {
  if (!agent.hold) return connect(agent, launch, options, driverOptions);
  const release = await agent.hold(options.signal);
  try {
    const instance = await connect(agent, launch, options, driverOptions);
    return { ...instance, dispose: () => instance.dispose().then(release) };
  } catch (error) {
    // A process that could not be ended may still use the files.
    if (!(error instanceof AgentProviderSessionCleanupError)) await release();
    throw error;
  }
}

/** Connects to the agent in its placement, with the provider options that this layer turns on. */
function connect(
  { name, definition, placement }: FoundAgent,
  launch: Launch,
  { signal, onDiagnostic, limits }: StartOptions,
  driverOptions: Partial<DriverOptions>,
): Promise<AgentProviderInstance> {
  const ownKey = safeParseAgentProviderKey(definition?.name);
  const providerKey = ownKey.success ? ownKey.data : parseAgentProviderKey('acp');
  const signIn = definition?.unattendedSignIn;
  // These variables depend on the agent's settings files, which can be read only on this machine.
  if (
    signIn?.env &&
    !launch.isSignIn &&
    placement.carries.includes('local paths') &&
    driverOptions.signInMethod === signIn.methodId
  )
    launch.env = { ...launch.env, ...signIn.env(launch.env) };
  const driver = placement.createDriver(launch, {
    providerKey,
    configuration: 'selectable',
    parsing: 'tolerant',
    forms: 'host',
    notices: true,
    strictEndings: true,
    attachments: true,
    dialect: definition?.dialect,
    onDiagnostic,
    ...driverOptions,
    limits: { ...ROOMY_LIMITS, ...patientLimits(limits), ...limits, ...driverOptions.limits },
  });
  // A form or a URL shows this ID, so that the person knows which agent asks.
  const instanceId = parseAgentInstanceId(name.replace(/[^\w.@-]/g, '_').slice(0, MAX_ID_LENGTH));
  return driver.materialize({ providerKey, instanceId, driverConfiguration: {} }, { signal });
}

/** An agent may wait for its MCP servers as it opens, or ask about many tools at once. The caller's bounds still hold. */
function patientLimits(limits: AgentOptions['limits']): AgentOptions['limits'] {
  return {
    ...(limits?.initializationTimeoutMs === undefined && { openingTimeoutMs: 120_000 }),
    ...(limits?.maxQueuedMessages === undefined && { maxPendingRequests: 100 }),
  };
}

/** The agent's sign-in method that needs no person, if it can work with these variables. */
export function unattendedSignIn({ definition }: FoundAgent, { env }: Launch): string | undefined {
  const { methodId, variables } = definition?.unattendedSignIn ?? {};
  return !variables || variables.some((name) => env[name]?.trim()) ? methodId : undefined;
}
