import type { AgentError } from '../../protocol/agent-error.js';
import type { AgentAuthenticationProgress, AgentAuthenticationStartInput } from '../../runtime/contracts.js';
import { ignore, settleAll } from '../../support/cleanup.js';
import type { Code } from '../../support/codes.js';
import { untilAborted, withSignal } from '../../support/deadline.js';
import { AcpRpcError } from '../../transport/errors.js';
import type { Connection } from '../connection/connection.js';
import type { AcpAuthenticationMethod } from '../connection/negotiation.js';
import type { ConnectionPool } from '../connection/pool.js';
import type { AcpInteractionScope, AcpTerminalLoginLease } from '../facilities/contracts.js';
import { Leases } from '../facilities/leases.js';

export type Ending = Pick<AgentAuthenticationProgress, 'status' | 'error'>;
type TerminalMethod = Extract<AcpAuthenticationMethod, { type: 'terminal' }>;

const failure = (code: Code<'failure'>, message: string): AgentError => ({
  category: 'authentication',
  code,
  message,
  recovery: { kind: 'user_action', action: 'authenticate' },
});
const FAILED: Ending = { status: 'failed', error: failure('authentication_failed', 'The sign-in did not succeed.') };
const UNCERTAIN: Ending = {
  status: 'failed',
  error: failure(
    'authentication_outcome_uncertain',
    'The sign-in was cut short, and may or may not have taken effect.',
  ),
};

/** One sign-in. It is never retried: a second try could act on the account twice. */
export class Attempt {
  readonly #pool: ConnectionPool;
  readonly #input: AgentAuthenticationStartInput;
  readonly #scope: AcpInteractionScope;
  readonly #terminal: Leases;
  readonly #stopper = new AbortController();
  #connection: Connection | undefined;
  #dispatched = false;
  #expired = false;

  constructor(pool: ConnectionPool, input: AgentAuthenticationStartInput) {
    this.#pool = pool;
    this.#input = input;
    this.#scope = { kind: 'authentication', attemptId: input.attemptId, flow: input.flow };
    this.#terminal = new Leases(pool.settings.limits.hostOperationTimeoutMs);
  }

  /** Never rejects. A success leaves a connection in the pool for the next session. */
  async run(method: AcpAuthenticationMethod): Promise<Ending> {
    const { deadlineAt, signal: outer } = this.#input;
    const limitMs = this.#pool.settings.limits.authenticationTimeoutMs;
    const ms = deadlineAt ? Math.min(limitMs, Date.parse(deadlineAt) - Date.now()) : limitMs;
    if (ms <= 0) return { status: 'expired' };
    const error = (): Error => {
      this.#expired = true;
      return new Error('The sign-in expired.');
    };
    try {
      return await withSignal({ signals: [outer, this.#stopper.signal], timeout: { ms, error } }, (signal) =>
        method.type === 'terminal' ? this.#inTerminal(method, signal) : this.#byAgent(method, signal),
      );
    } catch (thrown) {
      if (this.#dispatched) return thrown instanceof AcpRpcError ? FAILED : UNCERTAIN;
      if (this.#expired) return { status: 'expired' };
      return outer?.aborted || this.#stopper.signal.aborted ? { status: 'canceled' } : FAILED;
    }
  }

  stop({ expired }: { expired: boolean }): void {
    this.#expired ||= expired;
    this.#stopper.abort();
  }

  release(): Promise<void> {
    return settleAll([this.#connection?.close(), this.#terminal.releaseAll()]);
  }

  /** An agent may keep the sign-in in memory only, so this very connection is the one to use next. */
  async #byAgent({ id }: AcpAuthenticationMethod, signal: AbortSignal): Promise<Ending> {
    const connection = await this.#take(signal);
    const onDispatch = (): void => {
      this.#dispatched = true;
    };
    await connection.control('authenticate', { methodId: id }, { scope: this.#scope, signal, onDispatch });
    return this.#succeed(connection);
  }

  /** A connection from before the sign-in has not seen the new credentials, so it is replaced. */
  async #inTerminal(method: TerminalMethod, signal: AbortSignal): Promise<Ending> {
    const stale = await this.#take(signal);
    const { lease, release } = await this.#terminal.acquire('the sign-in terminal', [signal], (acquiring) =>
      this.#openTerminal(method, AbortSignal.any([acquiring, signal])),
    );
    const { exitCode, signal: killedBy } = await untilAborted(lease.exited, signal);
    if (exitCode !== 0 || killedBy) return FAILED;
    await release();
    await stale.close();
    return this.#succeed(await this.#take(signal));
  }

  async #openTerminal({ id, args, env }: TerminalMethod, signal: AbortSignal): Promise<AcpTerminalLoginLease> {
    const { instanceId, settings } = this.#pool;
    const request = { instanceId, scope: this.#scope, methodId: id, args, env, signal };
    this.#dispatched = true;
    try {
      const lease = await settings.host.authenticateInTerminal?.(request);
      // Nobody awaits the exit of a lease that comes too late, and its rejection must not end the host.
      Promise.resolve(lease?.exited).catch(ignore);
      return lease as AcpTerminalLoginLease;
    } catch (error) {
      // A host that refuses by itself has started nothing.
      this.#dispatched = signal.aborted;
      throw error;
    }
  }

  #take(signal: AbortSignal): Promise<Connection> {
    return this.#pool.take(signal, (connection) => {
      this.#connection = connection;
    });
  }

  #succeed(connection: Connection): Ending {
    this.#connection = undefined;
    this.#pool.retain(connection);
    return { status: 'completed' };
  }
}
