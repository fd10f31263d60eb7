import { type AgentSessionBinding, safeParseAgentSessionBinding } from '../../protocol/ids.js';
import type { AgentProviderCreateSessionInput, AgentProviderResumeSessionInput } from '../../runtime/contracts.js';
import type { AgentProviderSessionSource } from '../../runtime/session-contracts.js';
import { withSignal } from '../../support/deadline.js';
import { CodedError } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import { AcpRpcError, RPC_CODES } from '../../transport/errors.js';
import type { Connection } from '../connection/connection.js';
import type { ConnectionPool } from '../connection/pool.js';
import { detailOf } from '../detail.js';
import { AcpProviderSessionError, classifyRpcError } from '../errors.js';
import { Leases } from '../facilities/leases.js';
import type { AcpSession } from './acp-session.js';
import { createNativeSession, forkNativeSession, type Handshake, resumeNativeSession } from './handshake.js';
import { assertNegotiated, type McpServers, mergeServers } from './mcp-servers.js';
import { signInAfterRefusal } from './sign-in-after-refusal.js';

export type OpeningInput =
  | ({ readonly operation: 'create' } & AgentProviderCreateSessionInput)
  | ({ readonly operation: 'resume' } & AgentProviderResumeSessionInput);

/** Acquires a session's resources in order, and owns them from the first until `release` has succeeded. */
export class Opening {
  readonly #pool: ConnectionPool;
  readonly #input: OpeningInput;
  readonly #mcpLeases: Leases;
  #connection: Connection | undefined;
  #session: AcpSession | undefined;

  constructor(pool: ConnectionPool, input: OpeningInput) {
    this.#pool = pool;
    this.#input = input;
    this.#mcpLeases = new Leases(pool.settings.limits.hostOperationTimeoutMs);
  }

  async open(close: () => Promise<void>): Promise<AgentProviderSessionSource> {
    const input = this.#input;
    const { settings, instanceId, negotiated } = this.#pool;
    const { sessionId, workingDirectory } = input;
    if (input.operation === 'resume' && input.binding.historyAnchor !== undefined) {
      throw new AcpProviderSessionError(
        'acp_history_anchor_unsupported',
        'ACP resumes a whole conversation; leave historyAnchor out.',
      );
    }
    assertNegotiated(settings.mcpServers, negotiated);

    const connection = await this.#pool.take(input.signal, (taken) => {
      this.#connection = taken;
    });
    const identity = { instanceId, sessionId, workingDirectory };
    const scope = {
      settings,
      connection,
      identity,
      interactionScope: { kind: 'session', sessionId, workingDirectory } as const,
    };
    await assertVisible(connection, workingDirectory);
    const mcpServers = await this.#serveHostBinding();
    const { session, binding } = await this.#handshake(scope, mcpServers).catch(async (refusal: unknown) => {
      await signInAfterRefusal(refusal, scope, input.signal);
      return this.#handshake(scope, mcpServers);
    });
    if (input.operation === 'create') await input.onBindingCreated(binding);
    await withSignal({ signals: [input.signal] }, (signal) =>
      session.configuration.applyOpening(input.configuration, signal),
    );
    await connection.assertUsable();
    return session.toSource(binding, close);
  }

  /** The agent must be gone before its MCP server is: it could still be calling. */
  async release(): Promise<void> {
    await (this.#session ?? this.#connection)?.close();
    await this.#mcpLeases.releaseAll();
  }

  async #serveHostBinding(): Promise<McpServers> {
    const { settings, instanceId } = this.#pool;
    const { mcpServers, sessionMcpBinding } = settings;
    const { hostBinding, operation, sessionId, workingDirectory } = this.#input;
    if (!hostBinding || !sessionMcpBinding) return mcpServers;
    const { lease } = await this.#mcpLeases.acquire('the MCP binding', [this.#input.signal], (signal) =>
      sessionMcpBinding.create({ instanceId, sessionId, workingDirectory, operation, hostBinding, signal }),
    );
    const merged = mergeServers(mcpServers, lease, sessionMcpBinding.transport);
    for (const server of lease.mcpServers)
      if ('url' in server) await this.#connection?.confinement?.forward(server.url);
    return merged;
  }

  async #handshake(
    scope: Handshake['scope'],
    mcpServers: McpServers,
  ): Promise<{ session: AcpSession; binding: AgentSessionBinding }> {
    const input = this.#input;
    const { openingTimeoutMs, initializationTimeoutMs } = scope.settings.limits;
    const ms = openingTimeoutMs ?? initializationTimeoutMs;
    const limit = openingTimeoutMs ? 'openingTimeoutMs' : 'initializationTimeoutMs';
    const message = `The agent did not open the session within ${ms} ms (limits.${limit}).`;
    const error = (): Error =>
      new AcpProviderSessionError('acp_session_open_timeout', message, scope.connection.client.diagnostics());
    const adopt = (session: AcpSession): void => {
      this.#session = session;
    };
    try {
      return await withSignal({ signals: [input.signal], timeout: { ms, error } }, async (signal) => {
        const handshake = { scope, mcpServers, signal, adopt };
        if (input.operation === 'resume') {
          return {
            session: await resumeNativeSession(handshake, input.binding.conversationId),
            binding: input.binding,
          };
        }
        const { session, nativeId } = await (input.forkOf
          ? forkNativeSession(handshake, input.forkOf.conversationId)
          : createNativeSession(handshake));
        const binding = safeParseAgentSessionBinding({ conversationId: nativeId });
        if (binding.success) return { session, binding: binding.data };
        throw new AcpProviderSessionError(
          'acp_session_open_failed',
          'The agent gave the session an ID that is empty, padded or too long.',
        );
      });
    } catch (thrown) {
      throw thrown instanceof AcpRpcError ? this.#refusal(thrown, scope.connection) : thrown;
    }
  }

  #refusal(response: AcpRpcError, connection: Connection): Error {
    const { operation } = this.#input;
    const error = classifyRpcError(response, operation, this.#pool.settings.dialect);
    const details = {
      error,
      ...detailOf([response.message, response.data], this.#pool.settings),
      ...connection.client.diagnostics(),
    };
    if (error.category === 'authentication')
      return new AcpProviderSessionError('acp_authentication_required', error.message, details);
    const namesConversation = this.#input.operation === 'resume' || this.#input.forkOf;
    const cause =
      namesConversation && response.code === RPC_CODES.resourceNotFound
        ? 'It has no such conversation.'
        : error.message;
    return operation === 'create'
      ? new AcpProviderSessionError('acp_session_open_failed', `The agent did not open a session. ${cause}`, details)
      : new AcpProviderSessionError(
          'acp_session_resume_failed',
          `The agent did not resume the conversation, and no new one was made. ${cause}`,
          details,
        );
  }
}

async function assertVisible({ confinement }: Connection, folder: string): Promise<void> {
  if (!confinement || (await confinement.locate(folder, 'read'))) return;
  const message = `The session's folder ${quote(folder)} is outside the sandbox. Choose one under launch.cwd, or share it.`;
  throw new CodedError('sandbox_path_refused', message);
}
