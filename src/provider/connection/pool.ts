import { isDeepStrictEqual } from 'node:util';
import type { AgentInstanceId } from '../../protocol/ids.js';
import { ignore, retryableCleanup, settleAll } from '../../support/cleanup.js';
import { untilAborted, withDeadline, withSignal } from '../../support/deadline.js';
import { AcpRpcError } from '../../transport/errors.js';
import { detailOf } from '../detail.js';
import { AcpProviderConnectionError, classifyRpcError } from '../errors.js';
import type { ProviderSettings } from '../options.js';
import type { Connection } from './connection.js';
import { type AcpConnectionLease, claimLease, releaserOf } from './lease.js';
import type { Negotiated } from './negotiation.js';

/** Hands out an instance's connections: the idle one, or else a fresh one with the same version and capabilities. */
export class ConnectionPool {
  readonly instanceId: AgentInstanceId;
  readonly settings: ProviderSettings;
  #negotiated: Negotiated | undefined;
  #idle: Connection | undefined;
  /** Leases that no session or sign-in took over, until their release succeeds. */
  readonly #strays = new Set<() => Promise<unknown>>();

  constructor(instanceId: AgentInstanceId, settings: ProviderSettings) {
    this.instanceId = instanceId;
    this.settings = settings;
  }

  /** Fixed by the first connection, which is made before anything reads this. */
  get negotiated(): Negotiated {
    return this.#negotiated as Negotiated;
  }

  /** `adopt` gets the connection before it is initialized: from then on, closing it is the caller's job. */
  async take(signal: AbortSignal | undefined, adopt: (connection: Connection) => void): Promise<Connection> {
    signal?.throwIfAborted();
    const idle = this.#idle;
    this.#idle = undefined;
    if (idle?.usable) {
      adopt(idle);
      return idle;
    }
    if (idle) this.#discard(idle.close);
    return this.#open(signal, adopt);
  }

  retain(connection: Connection): void {
    this.#idle = connection;
  }

  close(): Promise<void> {
    return settleAll([this.#idle?.close(), ...[...this.#strays].map((release) => release())]);
  }

  /** One deadline covers both the factory and `initialize`. */
  async #open(outer: AbortSignal | undefined, adopt: (connection: Connection) => void): Promise<Connection> {
    const { limits, agentName, dialect } = this.settings;
    let connection: Connection | undefined;
    const ms = limits.initializationTimeoutMs;
    const message = `${agentName} did not answer within ${ms} ms (limits.initializationTimeoutMs). Is it an ACP agent, started with its ACP flag?`;
    const error = (): Error =>
      new AcpProviderConnectionError('acp_provider_initialization_timeout', message, connection?.client.diagnostics());
    try {
      return await withSignal({ signals: [outer], timeout: { ms, error } }, async (signal) => {
        connection = await this.#connect(signal);
        adopt(connection);
        await connection.initialize(signal);
        this.#verify(connection.negotiated);
        return connection;
      });
    } catch (thrown) {
      if (!(thrown instanceof AcpRpcError)) throw thrown;
      const refusal = `${agentName} refused to initialize. ${classifyRpcError(thrown, 'initialize', dialect).message}`;
      throw new AcpProviderConnectionError('acp_provider_initialization_failed', refusal, {
        ...connection?.client.diagnostics(),
        ...detailOf([thrown.message, thrown.data], this.settings),
      });
    }
  }

  async #connect(signal: AbortSignal): Promise<Connection> {
    const acquisition = (async () => this.settings.createConnection({ instanceId: this.instanceId, signal }))();
    // The transport is the largest part of the library. It loads once the agent has been spawned, while that starts up.
    const loading = acquisition.then(() => import('./connection.js'));
    let lease: AcpConnectionLease;
    try {
      [lease] = await untilAborted(Promise.all([acquisition, loading]), signal);
    } catch (error) {
      acquisition.then((late) => this.#discard(releaserOf(late)), ignore);
      throw error;
    }
    const release = releaserOf(lease);
    try {
      claimLease(lease);
      return new (await loading).Connection(lease, release, this.instanceId, this.settings);
    } catch (error) {
      this.#discard(release);
      throw error;
    }
  }

  #verify(negotiated: Negotiated): void {
    this.#negotiated ??= negotiated;
    if (isDeepStrictEqual(this.#promises(negotiated), this.#promises(this.#negotiated))) return;
    const message = `${this.settings.agentName} now reports another version or other capabilities. Create the instance again.`;
    throw new AcpProviderConnectionError('acp_provider_negotiation_changed', message);
  }

  /** Signing in can change which methods an agent lists, so only the chosen ones must stay. */
  #promises(negotiated: Negotiated): Negotiated {
    const chosen = Object.values(this.settings.authentication).map(({ methodId }) => methodId);
    return {
      ...negotiated,
      authenticationMethods: negotiated.authenticationMethods.filter(({ id }) => chosen.includes(id)),
    };
  }

  #discard(release: () => unknown): void {
    const retry = retryableCleanup(async () => {
      await release();
      this.#strays.delete(bounded);
    });
    const bounded = (): Promise<void> => withDeadline({ timeout: this.settings.releaseTimeout }, retry);
    this.#strays.add(bounded);
    retry().catch(ignore);
  }
}
