import type * as acp from '@agentclientprotocol/sdk';
import type { AgentError } from '../../protocol/agent-error.js';
import type { AgentTurnCompletion } from '../../protocol/events.js';
import { AgentOutcomeUnknownError, sessionUnusableError } from '../../runtime/errors.js';
import type { AgentProviderTurnExecution, AgentProviderTurnInput } from '../../runtime/session-contracts.js';
import { ignore } from '../../support/cleanup.js';
import { onAbort, startTimer } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import type { AcpReverseRequest } from '../../transport/methods.js';
import type { AcpResponse } from '../../transport/outgoing-requests.js';
import { AcpProviderSessionError } from '../errors.js';
import type { Authority } from '../facilities/interactions.js';
import { approvalQuestion, NOT_APPROVED } from '../requests/approval.js';
import { formQuestion } from '../requests/canonical-form.js';
import { type Question, RequestQueue } from '../requests/request-queue.js';
import type { SessionScope } from '../session/scope.js';
import { TurnBudget } from './budget.js';
import { completionOf, type StopCause } from './completion.js';
import { DONE, EventQueue, type Pull } from './event-queue.js';
import { toPrompt } from './prompt.js';
import type { TranslationContext } from './tool-call.js';
import { Transcript } from './transcript.js';

type State =
  | { readonly kind: 'reserved' }
  /** The host's callbacks run while the prompt is being written. A cancel of theirs has to follow the prompt. */
  | { readonly kind: 'sending'; stopCause?: StopCause }
  | { readonly kind: 'running'; disarm(): void }
  | { readonly kind: 'stopping'; readonly cause: StopCause; disarm(): void }
  | { readonly kind: 'over' };

export interface TurnOwner {
  readonly scope: SessionScope;
  readonly translation: TranslationContext;
  /** From here until `onOver`, all that the agent sends belongs to this turn. */
  onDispatch(turn: Turn): void;
  onOver(): void;
}

/** One prompt, from the first pull to the agent's answer. It ends exactly once: confirmed, or unknown. */
export class Turn {
  readonly execution: AgentProviderTurnExecution;
  readonly transcript: Transcript;
  readonly #input: AgentProviderTurnInput;
  readonly #owner: TurnOwner;
  readonly #events: EventQueue;
  readonly #requests: RequestQueue;
  readonly #budget: TurnBudget;
  readonly #ending = deferred<AgentTurnCompletion>();
  readonly #interactions = new AbortController();
  #state: State = { kind: 'reserved' };
  #reportedFailure: AgentError | undefined;

  constructor(input: AgentProviderTurnInput, owner: TurnOwner) {
    const { connection, identity, settings } = owner.scope;
    this.#input = input;
    this.#owner = owner;
    this.#events = new EventQueue({ sessionId: identity.sessionId, turnId: input.turnId }, connection.client.resume);
    this.transcript = new Transcript(this.#events, owner.translation);
    this.#requests = new RequestQueue(this.#events, owner.translation.nextId);
    this.#budget = new TurnBudget(settings.limits, this.#events, this.transcript, this.#requests);
    this.#ending.promise.catch(ignore);
    this.execution = {
      turnId: input.turnId,
      outputs: { [Symbol.asyncIterator]: () => ({ next: () => this.#pull(), return: () => this.#leave() }) },
      resolveRequest: async (answer) => this.#requests.resolve(answer),
    };
  }

  admits(bytes: number): boolean {
    return this.#state.kind === 'stopping' || this.#budget.admits(bytes);
  }

  receive(update: acp.SessionUpdate, bytes: number): void {
    if (update.sessionUpdate === 'session_info_update') {
      this.#reportedFailure ??= this.#owner.scope.settings.dialect.failureInUpdate?.(update);
    }
    this.transcript.apply(update, bytes);
    this.charge(bytes);
  }

  charge(bytes: number): void {
    const overflow = this.#budget.charge(bytes);
    if (overflow) this.#owner.scope.connection.fail(overflow);
  }

  askApproval(
    request: AcpReverseRequest<acp.RequestPermissionRequest>,
  ): Promise<acp.RequestPermissionResponse> | acp.RequestPermissionResponse {
    const question = approvalQuestion(request.params, request.bytes, this.transcript);
    if (question) return this.#ask(question, request);
    this.charge(request.bytes);
    return NOT_APPROVED;
  }

  get authority(): Authority {
    return {
      scope: this.#owner.scope.interactionScope,
      signal: this.#interactions.signal,
      warn: (code, message) => this.transcript.warn(code, message),
      offerForm: (form, request) => {
        const question = formQuestion(form);
        return question && this.#ask(question, request);
      },
    };
  }

  /** Asks the agent to stop. Resolves with how the turn ended, and rejects if that is unknown. */
  stop(cause: StopCause): Promise<AgentTurnCompletion> {
    if (this.#state.kind === 'sending') this.#state.stopCause ??= cause;
    if (this.#state.kind !== 'running') return this.#ending.promise;
    const { connection, nativeId, settings } = this.#owner.scope;
    const timeoutMs = settings.limits.cancellationTimeoutMs;
    const message = `The agent did not confirm the cancel within ${timeoutMs} ms (limits.cancellationTimeoutMs).`;
    const disarm = startTimer(timeoutMs, () =>
      connection.fail(new AcpProviderSessionError('acp_cancel_uncertain', message)),
    );
    this.#enter({ kind: 'stopping', cause, disarm });
    this.#requests.close(cause === 'expired' ? 'expired' : 'interrupted');
    connection.notify('session/cancel', { sessionId: nativeId });
    this.#interactions.abort();
    connection.client.resume();
    return this.#ending.promise;
  }

  /** The connection is gone. What was received is still delivered. */
  lose(cause: unknown): void {
    const error = new AgentOutcomeUnknownError(cause);
    this.#leaveAgent();
    this.transcript.forget();
    this.#events.end({ error });
    this.#ending.reject(error);
  }

  #enter(state: State): void {
    if ('disarm' in this.#state) this.#state.disarm();
    this.#state = state;
  }

  #ask<Response>(question: Question<Response>, request: AcpReverseRequest): Promise<Response> {
    const response = this.#requests.add(question, request);
    this.charge(request.bytes);
    return response;
  }

  #pull(): Promise<Pull> {
    if (this.#state.kind === 'reserved') this.#start();
    return this.#events.pull();
  }

  #start(): void {
    const { connection, nativeId, settings } = this.#owner.scope;
    const { deadlineAt, parts } = this.#input;
    const timeoutMs = Math.min(
      settings.limits.promptTimeoutMs,
      deadlineAt ? Date.parse(deadlineAt) - Date.now() : Number.POSITIVE_INFINITY,
    );
    if (!connection.usable) {
      this.#refuse(sessionUnusableError(settings.providerKey, connection.failure));
      return;
    }
    if (timeoutMs <= 0) {
      this.#state = { kind: 'over' };
      this.#events.emit('turn.started', {});
      this.#complete({ outcome: 'expired', reason: 'not_dispatched' });
      return;
    }
    this.#state = { kind: 'sending' };
    let dispatched = false;
    const onRequestDispatch = (): void => {
      this.#input.onProviderExecutionStarted?.();
      dispatched = true;
      this.#owner.onDispatch(this);
      this.#events.emit('turn.started', {});
    };
    connection.client
      .request(
        'session/prompt',
        { sessionId: nativeId, prompt: toPrompt(parts) },
        { onRequestDispatch, onResponseReceived: (response) => this.#settle(response) },
      )
      // After dispatch, the response or the loss of the connection ends the turn.
      .catch((error: unknown) => {
        if (!dispatched) this.#refuse(error);
      });
    if (dispatched) this.#arm(timeoutMs);
  }

  /** Nothing was sent, so the outcome is not in doubt. */
  #refuse(error: unknown): void {
    this.#state = { kind: 'over' };
    this.#events.end({ error });
    this.#ending.reject(error);
  }

  #arm(timeoutMs: number): void {
    if (this.#state.kind !== 'sending') return;
    const { stopCause } = this.#state;
    const stops = [startTimer(timeoutMs, () => void this.stop('expired'))];
    this.#state = { kind: 'running', disarm: () => stops.forEach((stop) => void stop()) };
    if (stopCause) void this.stop(stopCause);
    else stops.push(onAbort(this.#input.signal, () => void this.stop('canceled')));
  }

  #settle(response: AcpResponse<acp.PromptResponse>): void {
    const stopCause = this.#state.kind === 'stopping' ? this.#state.cause : undefined;
    const completion = completionOf(response, {
      stopCause,
      reportedFailure: this.#reportedFailure,
      dialect: this.#owner.scope.settings.dialect,
    });
    const { outcome, reason } = completion;
    this.#leaveAgent();
    this.transcript.finish(outcome === 'expired' ? 'canceled' : outcome);
    if (outcome === 'completed' && reason === 'end_turn' && !stopCause && !this.transcript.hasOutput) {
      this.transcript.warn(
        'empty_turn',
        'The agent ended the turn without any output. That can hide a failed sign-in or an empty quota.',
      );
    }
    this.#complete(completion);
  }

  #leaveAgent(): void {
    this.#enter({ kind: 'over' });
    this.#owner.onOver();
    this.#requests.close('turn_ended');
    this.#interactions.abort();
  }

  #complete(completion: AgentTurnCompletion): void {
    this.#events.emit('turn.completed', completion);
    this.#events.end();
    this.#ending.resolve(completion);
  }

  /** Nobody will read on, so the turn is canceled and its events go unqueued. */
  async #leave(): Promise<Pull> {
    this.#events.end();
    while (this.#events.shift());
    if (this.#state.kind === 'reserved') this.#state = { kind: 'over' };
    else await this.stop('canceled');
    return DONE;
  }
}
