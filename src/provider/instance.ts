import { UNSUPPORTED } from '../protocol/capabilities.js';
import { timestamp } from '../protocol/events.js';
import type { AgentInstanceId } from '../protocol/ids.js';
import { cleanUpAfter } from '../runtime/errors.js';
import type { InstanceSource } from '../runtime/guard/instance.js';
import { PendingCleanups } from '../runtime/pending-cleanups.js';
import type { AgentProviderSessionSource } from '../runtime/session-contracts.js';
import { settleAll } from '../support/cleanup.js';
import { accountOf } from './account.js';
import { selectMethods } from './authentication/methods.js';
import { Authentication } from './authentication/port.js';
import { capabilitiesOf } from './capabilities.js';
import type { AcpAuthenticationMethod, Negotiated } from './connection/negotiation.js';
import { ConnectionPool } from './connection/pool.js';
import { InstanceUsers } from './instance-users.js';
import type { ProviderSettings } from './options.js';
import type { Opening, OpeningInput } from './session/opening.js';

/** The `diagnostics.data` of this provider's readiness: what the agent said of itself, and so untrusted. */
export type AcpReadinessData = {
  readonly agentName: string | undefined;
  /** Whether each of these driver options is sent. */
  readonly takes: Negotiated['takes'];
  readonly mcpTransports: readonly ('stdio' | 'http' | 'sse')[];
  /** Terminal methods are usually listed only if the host has `authenticateInTerminal`. */
  readonly authenticationMethods: readonly AcpAuthenticationMethod[];
  readonly replays: boolean;
  readonly steers: boolean;
};

/** Starts the agent once, to learn what it can do, and keeps that connection for the first session. */
export async function createInstance(
  instanceId: AgentInstanceId,
  settings: ProviderSettings,
  signal: AbortSignal | undefined,
): Promise<InstanceSource> {
  const pool = new ConnectionPool(instanceId, settings);
  try {
    await pool.take(signal, (connection) => pool.retain(connection));
    // Loaded late, like the transport, so that the agent can start first.
    return serve(pool, (await import('./session/opening.js')).Opening);
  } catch (error) {
    throw await cleanUpAfter(settings.providerKey, error, () => pool.close());
  }
}

function serve(pool: ConnectionPool, SessionOpening: typeof Opening): InstanceSource {
  const { instanceId, settings, negotiated } = pool;
  const methods = selectMethods(settings, negotiated);
  const capabilities = capabilitiesOf(settings, negotiated, [...methods.keys()]);
  const users = new InstanceUsers();
  const pendingCleanups = new PendingCleanups(settings.providerKey);
  const authentication = new Authentication(pool, users, pendingCleanups, methods);
  const servesHostBindings = settings.sessionMcpBinding && negotiated.mcp[settings.sessionMcpBinding.transport];
  const data: AcpReadinessData = {
    agentName: negotiated.agent?.name,
    takes: negotiated.takes,
    mcpTransports: ['stdio', ...(['http', 'sse'] as const).filter((transport) => negotiated.mcp[transport])],
    authenticationMethods: negotiated.authenticationMethods,
    replays: negotiated.loadSession,
    steers: negotiated.steering,
  };

  async function open(input: OpeningInput): Promise<AgentProviderSessionSource> {
    const opening = new SessionOpening(pool, input);
    const leave = users.add('session', () => opening.release());
    try {
      return await opening.open(leave);
    } catch (error) {
      throw await cleanUpAfter(settings.providerKey, error, pendingCleanups.track(leave));
    }
  }

  return {
    instanceId,
    capabilities,
    pendingCleanups,
    adapter: {
      createSession: (input) => open({ ...input, operation: 'create' }),
      resumption: capabilities.sessions.resume
        ? { kind: 'supported', resumeSession: (input) => open({ ...input, operation: 'resume' }) }
        : UNSUPPORTED,
      account: accountOf(pool, users),
      authentication: methods.size > 0 ? authentication : UNSUPPORTED,
      hostBinding: servesHostBindings
        ? { kind: 'supported', toolTransport: 'mcp', instructionPlacements: ['tool_context'] }
        : UNSUPPORTED,
    },
    checkReadiness: async () => ({
      status: 'ready',
      checkedAt: timestamp(),
      version: negotiated.agent?.version,
      diagnostics: { data },
    }),
    async dispose() {
      await authentication.stop();
      await settleAll([users.releaseAll(), pool.close()]);
    },
  };
}
