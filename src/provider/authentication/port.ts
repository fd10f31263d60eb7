import { timestamp } from '../../protocol/events.js';
import type { AgentOperationReceipt } from '../../protocol/requests.js';
import type {
  AgentAuthenticationCancelInput,
  AgentAuthenticationOutput,
  AgentAuthenticationStartInput,
} from '../../runtime/contracts.js';
import type { PendingCleanups } from '../../runtime/pending-cleanups.js';
import { ignore } from '../../support/cleanup.js';
import { untilAborted } from '../../support/deadline.js';
import type { AcpAuthenticationMethod } from '../connection/negotiation.js';
import type { ConnectionPool } from '../connection/pool.js';
import type { InstanceUsers } from '../instance-users.js';
import { Attempt, type Ending } from './attempt.js';
import type { MethodsByFlow } from './methods.js';

const NOT_ACTIVE: AgentOperationReceipt = {
  status: 'failed',
  error: {
    category: 'invalid_request',
    code: 'authentication_attempt_not_active',
    message: 'No sign-in with that ID is running.',
    recovery: { kind: 'none' },
  },
};

/** Runs one sign-in at a time, and only on an instance that has no session. */
export class Authentication {
  readonly kind = 'supported';
  readonly #pool: ConnectionPool;
  readonly #users: InstanceUsers;
  readonly #pendingCleanups: PendingCleanups;
  readonly #methods: MethodsByFlow;
  #active: { readonly attemptId: string; readonly attempt: Attempt; readonly ending: Promise<Ending> } | undefined;

  constructor(pool: ConnectionPool, users: InstanceUsers, pendingCleanups: PendingCleanups, methods: MethodsByFlow) {
    this.#pool = pool;
    this.#users = users;
    this.#pendingCleanups = pendingCleanups;
    this.#methods = methods;
  }

  async *start(input: AgentAuthenticationStartInput): AsyncGenerator<AgentAuthenticationOutput> {
    const { attemptId } = input;
    const report = (ending: Ending): AgentAuthenticationOutput => ({
      kind: 'authentication',
      progress: { attemptId, ...ending, occurredAt: timestamp() },
    });
    const attempt = new Attempt(this.#pool, input);
    const cleanUp = this.#pendingCleanups.track(this.#users.add('sign-in', () => attempt.release()));
    // The runtime has checked the flow against the capabilities, which come from these methods.
    const ending = attempt.run(this.#methods.get(input.flow) as AcpAuthenticationMethod).then(async (result) => {
      // What fails to release stays with the instance, whose disposal reports it.
      await cleanUp().catch(ignore);
      if (this.#active?.attempt === attempt) this.#active = undefined;
      return result;
    });
    this.#active = { attemptId, attempt, ending };
    try {
      yield report({ status: 'awaiting_user' });
      yield report(await ending);
    } finally {
      attempt.stop({ expired: false });
      await ending;
    }
  }

  async cancel({ attemptId, reason, signal }: AgentAuthenticationCancelInput): Promise<AgentOperationReceipt> {
    if (this.#active?.attemptId !== attemptId) return NOT_ACTIVE;
    const { attempt, ending } = this.#active;
    attempt.stop({ expired: reason === 'timeout' });
    const { status, error } = await untilAborted(ending, signal);
    if (error) return { status: 'failed', error };
    return { status: status === 'completed' ? 'completed' : 'canceled' };
  }

  async stop(): Promise<void> {
    this.#active?.attempt.stop({ expired: false });
    await this.#active?.ending;
  }
}
