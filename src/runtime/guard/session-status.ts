import type { AgentSessionId } from '../../protocol/ids.js';
import { AgentProviderDelegatedOperationError, sessionUnusableError } from '../errors.js';
import { RecentIds } from './recent-ids.js';
import { type Rules, violation } from './rules.js';

interface OperationInput {
  readonly signal?: AbortSignal;
  readonly onProviderExecutionStarted?: () => void;
}

/** One operation that has been handed to the provider. */
interface ProviderCall {
  /** The provider's `onProviderExecutionStarted`. */
  onStarted(): void;
  /** Takes note that the operation failed, and returns what to throw. */
  failure(cause: unknown): unknown;
}

type Work<T> = (onStarted: () => void) => Promise<T>;
type State = { kind: 'usable' } | { kind: 'unusable'; cause: unknown } | { kind: 'closed' };

const REMEMBERED_REQUESTS = 1024;

/** Whether a session may still be used, and what its turns have to share. */
export class SessionStatus {
  readonly rules: Rules;
  readonly sessionId: AgentSessionId;
  readonly requestIds = new RecentIds(REMEMBERED_REQUESTS);
  #state: State = { kind: 'usable' };
  #selecting = false;

  constructor(rules: Rules, sessionId: AgentSessionId) {
    this.rules = rules;
    this.sessionId = sessionId;
  }

  get usable(): boolean {
    return this.#state.kind === 'usable';
  }

  assertUsable(): void {
    if (this.#state.kind === 'closed') throw violation(this.rules, 'session_closed', 'The session is closed.');
    if (this.#state.kind === 'unusable')
      throw sessionUnusableError(this.rules.capabilities.providerKey, this.#state.cause);
  }

  assertNoSelectionPending(): void {
    if (this.#selecting)
      throw violation(this.rules, 'concurrent_operation', 'A setting is being changed. Await that first.');
  }

  fail(cause: unknown): void {
    if (this.usable) this.#state = { kind: 'unusable', cause };
  }

  close(): void {
    this.#state = { kind: 'closed' };
  }

  async select<T>(input: OperationInput, work: Work<T>): Promise<T> {
    input.signal?.throwIfAborted();
    this.assertUsable();
    this.assertNoSelectionPending();
    this.#selecting = true;
    const call = this.trackCall('apply_configuration', input);
    try {
      return await work(call.onStarted);
    } catch (cause) {
      throw call.failure(cause);
    } finally {
      this.#selecting = false;
    }
  }

  /** A call that fails before it reaches the agent changes nothing. One that fails later makes the session unusable. */
  trackCall(operation: AgentProviderDelegatedOperationError['operation'], input: OperationInput): ProviderCall {
    let started = false;
    return {
      onStarted: () => {
        input.onProviderExecutionStarted?.();
        started = true;
      },
      failure: (cause) => {
        if (!started) return cause;
        const error = new AgentProviderDelegatedOperationError(operation, cause);
        this.fail(error);
        return error;
      },
    };
  }
}
