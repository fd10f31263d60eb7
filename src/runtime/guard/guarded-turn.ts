import type { AgentEventOutput } from '../../protocol/events.js';
import type { AgentTurnId } from '../../protocol/ids.js';
import {
  type AgentOperationReceipt,
  type AgentRequestReceipt,
  parseAgentRequestResolution,
  requestUnavailableReceipt,
} from '../../protocol/requests.js';
import { ignore } from '../../support/cleanup.js';
import { SingleConsumer } from '../../support/single-consumer.js';
import { AgentOutcomeUnknownError } from '../errors.js';
import { notDispatchedOutputs } from '../not-dispatched.js';
import type {
  AgentProviderInterruptInput,
  AgentProviderResolveRequestInput,
  AgentProviderSessionSource,
  AgentProviderTurnExecution,
  AgentProviderTurnInput,
} from '../session-contracts.js';
import { EventOrder } from './event-order.js';
import { checkReceipt, checkResolution } from './resolution.js';
import { violation } from './rules.js';
import type { SessionStatus } from './session-status.js';
import { checkTurnInput } from './turn-input.js';

type Pull = IteratorResult<AgentEventOutput, undefined>;

type State =
  | { kind: 'reserved' }
  | { kind: 'running' }
  | { kind: 'leaving'; left: Promise<Pull> }
  /** Ended before its prompt was sent. The consumer has yet to be told. */
  | { kind: 'withdrawn'; next: () => Pull }
  | { kind: 'ended' };

const DONE: Pull = Object.freeze({ done: true, value: undefined });

/**
 * Stands between any provider's turn and its one consumer. It alone knows a turn that is reserved and not yet sent,
 * and ends one that is stopped in that state.
 */
export class GuardedTurn {
  readonly turnId: AgentTurnId;
  readonly execution: AgentProviderTurnExecution;
  readonly #status: SessionStatus;
  readonly #signal: AbortSignal | undefined;
  readonly #source: AgentProviderTurnExecution;
  readonly #outputs: AsyncIterator<AgentEventOutput>;
  readonly #order: EventOrder;
  readonly #deadlineAt: string | undefined;
  readonly #consumer = new SingleConsumer(() =>
    violation(this.#status.rules, 'concurrent_turn', "A turn's outputs have one consumer."),
  );
  #state: State = { kind: 'reserved' };
  #pulling = false;
  #dispatched = false;

  constructor(session: AgentProviderSessionSource, input: AgentProviderTurnInput, status: SessionStatus) {
    this.turnId = input.turnId;
    this.#status = status;
    this.#signal = input.signal;
    this.#deadlineAt = input.deadlineAt;
    this.#order = new EventOrder(input.turnId, status);
    this.#source = session.startTurn({
      ...input,
      onProviderExecutionStarted: () => {
        input.onProviderExecutionStarted?.();
        this.#dispatched = true;
      },
    });
    this.#outputs = this.#source.outputs[Symbol.asyncIterator]();
    this.execution = {
      turnId: input.turnId,
      outputs: { [Symbol.asyncIterator]: () => this.#claim() },
      resolveRequest: (answer) => this.#resolveRequest(answer),
      ...(this.#source.steer && { steer: (text) => this.#steer(text) }),
    };
  }

  /** An abort before the first pull frees the session without anyone having to pull. */
  holdsSession(): boolean {
    const signal = this.#signal;
    if (this.#state.kind === 'reserved' && signal?.aborted) {
      this.#withdraw(() => {
        this.#state = { kind: 'ended' };
        throw signal.reason;
      });
    }
    return this.#state.kind !== 'ended' && this.#state.kind !== 'withdrawn';
  }

  async interrupt(
    reason: AgentProviderInterruptInput['reason'],
    ask: () => Promise<AgentOperationReceipt>,
  ): Promise<AgentOperationReceipt> {
    if (this.#state.kind !== 'reserved') return ask();
    this.#endUndispatched({ outcome: reason === 'timeout' ? 'expired' : 'canceled', cancelRequested: true });
    return { status: 'canceled' };
  }

  #endUndispatched(ending: Parameters<typeof notDispatchedOutputs>[1]): void {
    const outputs = notDispatchedOutputs({ sessionId: this.#status.sessionId, turnId: this.turnId }, ending);
    this.#withdraw(() => outputs.next());
  }

  #withdraw(next: () => Pull): void {
    this.#finish();
    this.#state = { kind: 'withdrawn', next };
  }

  #finish(): void {
    this.#state = { kind: 'ended' };
    this.#outputs.return?.().catch(ignore);
  }

  #claim(): AsyncIterator<AgentEventOutput, undefined> {
    this.#consumer.claim();
    return { next: this.#next, return: () => this.#leave() };
  }

  readonly #next = (): Promise<Pull> => {
    if (this.#pulling)
      return Promise.reject(violation(this.#status.rules, 'concurrent_turn', 'Await each pull before the next.'));
    if (this.#state.kind !== 'running') return this.#nextAtEdge();
    this.#pulling = true;
    return this.#outputs.next().then(this.#onPulled, this.#onPullFailed);
  };

  async #nextAtEdge(): Promise<Pull> {
    this.holdsSession();
    if (this.#state.kind === 'withdrawn') return this.#state.next();
    if (this.#state.kind !== 'reserved') return DONE;
    try {
      this.#status.assertUsable();
      this.#status.assertNoSelectionPending();
    } catch (error) {
      this.#finish();
      throw error;
    }
    if (this.#deadlineAt && Date.parse(this.#deadlineAt) <= Date.now()) this.#endUndispatched({ outcome: 'expired' });
    else this.#state = { kind: 'running' };
    return this.#next();
  }

  readonly #onPulled = (pull: IteratorResult<AgentEventOutput>): Pull => {
    this.#pulling = false;
    if (this.#state.kind !== 'running') return DONE;
    this.#dispatched = true;
    try {
      if (pull.done)
        throw violation(this.#status.rules, 'invalid_output', 'The provider ended a turn without turn.completed.');
      this.#order.accept(pull.value);
    } catch (error) {
      this.#finish();
      return this.#onPullFailed(error);
    }
    if (pull.value.event.type === 'turn.completed') this.#finish();
    return pull;
  };

  readonly #onPullFailed = (cause: unknown): never => {
    this.#pulling = false;
    this.#state = { kind: 'ended' };
    if (!this.#dispatched) throw cause;
    const error = cause instanceof AgentOutcomeUnknownError ? cause : new AgentOutcomeUnknownError(cause);
    this.#status.fail(error);
    throw error;
  };

  /** The session stays reserved until the provider has stopped the turn. */
  async #leave(): Promise<Pull> {
    if (this.#state.kind === 'running') {
      const left = Promise.resolve(this.#outputs.return?.()).then(() => {
        this.#state = { kind: 'ended' };
        return DONE;
      }, this.#onPullFailed);
      this.#state = { kind: 'leaving', left };
    }
    if (this.#state.kind === 'leaving') return this.#state.left;
    if (this.#state.kind === 'reserved') this.#finish();
    this.#state = { kind: 'ended' };
    return DONE;
  }

  async #steer(text: string): Promise<boolean> {
    checkTurnInput(
      { turnId: this.turnId, interactionMode: 'default', parts: [{ type: 'text', text }] },
      this.#status.rules,
    );
    return this.#state.kind === 'running' && this.#status.usable && (await this.#source.steer?.(text)) === true;
  }

  async #resolveRequest(input: AgentProviderResolveRequestInput): Promise<AgentRequestReceipt> {
    const status = this.#status;
    const resolution = parseAgentRequestResolution(input.resolution);
    input.signal?.throwIfAborted();
    const offer = this.#order.offer;
    if (
      offer?.request.requestId !== resolution.requestId ||
      offer.answered ||
      this.#state.kind !== 'running' ||
      !status.usable
    ) {
      if (status.requestIds.has(resolution.requestId)) return requestUnavailableReceipt();
      throw violation(status.rules, 'request_resolution_mismatch', 'This turn has offered no request with that ID.');
    }
    checkResolution(offer.request, resolution, status.rules);

    offer.answered = true;
    const call = status.trackCall('resolve_request', input);
    try {
      const answer = { resolution, signal: input.signal, onProviderExecutionStarted: call.onStarted };
      const receipt = checkReceipt(await this.#source.resolveRequest(answer), status);
      offer.answered = receipt.status !== 'rejected' || receipt.requestState !== 'pending';
      return receipt;
    } catch (error) {
      offer.answered = false;
      throw call.failure(error);
    }
  }
}
