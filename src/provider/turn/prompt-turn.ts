import type * as acp from '@agentclientprotocol/sdk';
import type { AgentError } from '../../protocol/agent-error.js';
import type { AgentTurnCompletion } from '../../protocol/events.js';
import type { AgentRequestReceipt } from '../../protocol/requests.js';
import { AgentOutcomeUnknownError, sessionUnusableError } from '../../runtime/errors.js';
import type { AgentProviderResolveRequestInput, AgentProviderTurnInput } from '../../runtime/session-contracts.js';
import { ignore } from '../../support/cleanup.js';
import { onAbort, startTimer } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import type { AcpReverseRequest } from '../../transport/methods.js';
import type { AcpResponse } from '../../transport/outgoing-requests.js';
import { AcpProviderConnectionError, AcpProviderSessionError } from '../errors.js';
import type { Authority } from '../facilities/interactions.js';
import { approvalQuestion, NOT_APPROVED } from '../requests/approval.js';
import { formQuestion } from '../requests/canonical-form.js';
import { type Question, RequestQueue } from '../requests/request-queue.js';
import type { SessionScope } from '../session/scope.js';
import { completionOf, describeSilence, type StopCause } from './completion.js';
import { Echo } from './echo.js';
import { DONE, EventQueue, type Pull } from './event-queue.js';
import { TurnMemoryLimit } from './memory-limit.js';
import { toPrompt } from './prompt.js';
import { Steering } from './steering.js';
import type { TranslationContext } from './tool-call.js';
import { UpdateTranslator } from './translator.js';

type State =
  /** The host's callbacks run while the prompt is being written. A cancel of theirs has to follow the prompt. */
  | { readonly kind: 'sending'; stopCause?: StopCause }
  | { readonly kind: 'running'; disarm(): void }
  | { readonly kind: 'stopping'; readonly cause: StopCause; disarm(): void }
  | { readonly kind: 'over' };

export interface TurnOwner {
  readonly scope: SessionScope;
  readonly translation: TranslationContext;
  /** From here until `onOver`, all that the agent sends belongs to this turn. */
  onDispatch(): void;
  /** Events may now follow `turn.started`. */
  onStarted(): void;
  onOver(): void;
}

/** One `session/prompt`, from its sending to the agent's answer. It ends exactly once: confirmed, or unknown. */
export class PromptTurn {
  readonly translator: UpdateTranslator;
  readonly #input: AgentProviderTurnInput;
  readonly #owner: TurnOwner;
  readonly #events: EventQueue;
  readonly #requests: RequestQueue;
  readonly #memory: TurnMemoryLimit;
  readonly #echo: Echo | undefined;
  readonly #ending = deferred<AgentTurnCompletion>();
  readonly #interactions = new AbortController();
  #state: State = { kind: 'sending' };
  #reportedFailure: AgentError | undefined;
  #failureInText: AgentError | undefined;
  #steering: Steering | undefined;

  constructor(input: AgentProviderTurnInput, owner: TurnOwner) {
    const { connection, identity, settings } = owner.scope;
    this.#input = input;
    this.#owner = owner;
    this.#events = new EventQueue({ sessionId: identity.sessionId, turnId: input.turnId }, connection.client.resume);
    this.translator = new UpdateTranslator(this.#events, owner.translation);
    this.#requests = new RequestQueue(this.#events, owner.translation.nextId);
    this.#memory = new TurnMemoryLimit(settings.limits, this.#events, this.translator, this.#requests);
    this.#echo = settings.strictEndings ? new Echo(input.parts) : undefined;
    this.#ending.promise.catch(ignore);
  }

  send(): void {
    const { connection, nativeId, settings } = this.#owner.scope;
    if (!connection.usable) {
      this.#refuse(sessionUnusableError(settings.providerKey, connection.failure));
      return;
    }
    let dispatched = false;
    const onRequestDispatch = (): void => {
      this.#input.onProviderExecutionStarted?.();
      dispatched = true;
      this.#owner.onDispatch();
      this.#events.emit('turn.started', {});
      this.#owner.onStarted();
    };
    connection.client
      .request(
        'session/prompt',
        { sessionId: nativeId, prompt: toPrompt(this.#input.parts, this.#owner.scope.settings.dialect) },
        { onRequestDispatch, onResponseReceived: (response) => this.#settle(response) },
      )
      // After dispatch, the response or the loss of the connection ends the turn.
      .catch((error: unknown) => {
        if (!dispatched) this.#refuse(error);
      });
    if (dispatched) this.#arm();
  }

  pull(): Promise<Pull> {
    return this.#events.pull();
  }

  /** The consumer has stopped reading, so the turn is canceled and its further events are dropped. */
  async leave(): Promise<Pull> {
    this.#events.end();
    while (this.#events.shift());
    await this.stop('canceled');
    return DONE;
  }

  resolveRequest(answer: AgentProviderResolveRequestInput): AgentRequestReceipt {
    return this.#requests.resolve(answer);
  }

  async steer(text: string): Promise<boolean> {
    if (this.#state.kind !== 'running') return false;
    this.#steering ??= new Steering(this.#owner.scope, (taken) => {
      this.translator.addUserMessage(taken);
      this.charge(taken.length);
    });
    return this.#steering.send(text);
  }

  admits(bytes: number): boolean {
    return this.#state.kind === 'stopping' || this.#memory.admits(bytes);
  }

  receive(update: acp.SessionUpdate, bytes: number): void {
    const { dialect } = this.#owner.scope.settings;
    if (dialect.noticeInText && this.#takeNotice(update, bytes)) return;
    if (update.sessionUpdate === 'session_info_update') this.#reportedFailure ??= dialect.failureInUpdate?.(update);
    else if (dialect.failureInText) this.#followText(update);
    this.#echo?.follow(update);
    this.translator.apply(update, bytes);
    if (this.#requests.size > 0 && 'toolCallId' in update) this.#requests.revise(update, bytes);
    this.charge(bytes);
  }

  /** Returns whether this was a notice of the agent's own, sent as part of its answer. */
  #takeNotice(update: acp.SessionUpdate, bytes: number): boolean {
    if (update.sessionUpdate !== 'agent_message_chunk' || update.content.type !== 'text') return false;
    const { dialect } = this.#owner.scope.settings;
    const notice = dialect.noticeInText?.(update.content.text);
    if (notice === undefined) return false;
    this.#failureInText = dialect.failureInText?.(update.content.text) ?? this.#failureInText;
    if (notice) this.translator.warn('agent_notice', notice);
    this.charge(bytes);
    return true;
  }

  /** A failure in the text counts only if the agent says and does nothing after it. */
  #followText(update: acp.SessionUpdate): void {
    if (update.sessionUpdate === 'tool_call') this.#failureInText = undefined;
    if (update.sessionUpdate !== 'agent_message_chunk' || update.content.type !== 'text') return;
    if (update.content.text.trim() === '') return;
    this.#failureInText = this.#owner.scope.settings.dialect.failureInText?.(update.content.text);
  }

  charge(bytes: number): void {
    const overflow = this.#memory.charge(bytes);
    if (overflow) this.#owner.scope.connection.fail(overflow);
  }

  askApproval(
    request: AcpReverseRequest<acp.RequestPermissionRequest>,
  ): Promise<acp.RequestPermissionResponse> | acp.RequestPermissionResponse {
    const question = approvalQuestion(
      request.params,
      request.bytes,
      this.translator,
      this.#owner.scope.settings.dialect,
    );
    if (question) return this.#ask(question, request);
    this.charge(request.bytes);
    return NOT_APPROVED;
  }

  get authority(): Authority {
    return {
      scope: this.#owner.scope.interactionScope,
      signal: this.#interactions.signal,
      warn: (code, message) => this.translator.warn(code, message),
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
    this.translator.forget();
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

  /** Nothing was sent, so the outcome is not in doubt. */
  #refuse(error: unknown): void {
    this.#enter({ kind: 'over' });
    this.#events.end({ error });
    this.#ending.reject(error);
  }

  /** Starts the turn's one deadline, and listens for its signal. */
  #arm(): void {
    if (this.#state.kind !== 'sending') return;
    const { stopCause } = this.#state;
    const { deadlineAt, signal } = this.#input;
    const timeoutMs = Math.min(
      this.#owner.scope.settings.limits.promptTimeoutMs,
      deadlineAt ? Date.parse(deadlineAt) - Date.now() : Number.POSITIVE_INFINITY,
    );
    const stops = [startTimer(timeoutMs, () => void this.stop('expired'))];
    this.#enter({ kind: 'running', disarm: () => stops.forEach((stop) => void stop()) });
    if (stopCause) void this.stop(stopCause);
    else stops.push(onAbort(signal, () => void this.stop('canceled')));
  }

  #settle(response: AcpResponse<acp.PromptResponse>): void {
    // This is how `acp-host serve` says that it has lost its own agent in mid-turn.
    if ('error' in response && Object(response.error.data).outcome === 'unknown') {
      const loss = new AcpProviderConnectionError('acp_provider_peer_closed', 'The server has lost its agent.');
      this.#owner.scope.connection.fail(loss);
      return;
    }
    const stopCause = this.#state.kind === 'stopping' ? this.#state.cause : undefined;
    const completion = completionOf(response, {
      stopCause,
      reportedFailure: this.#reportedFailure ?? this.#failureInText,
      settings: this.#owner.scope.settings,
    });
    this.#leaveAgent();
    this.translator.finish(completion.outcome === 'expired' ? 'canceled' : completion.outcome);
    const isEmpty = !this.translator.hasOutput || this.#echo?.isWholeAnswer;
    const silence = isEmpty && describeSilence(completion, stopCause, this.#owner.translation.tolerant);
    if (silence) this.translator.warn(...silence);
    if (!this.#steering) this.#complete(completion);
    else void this.#steering.settle().then(() => this.#complete(completion));
  }

  #complete(completion: AgentTurnCompletion): void {
    this.#events.emit('turn.completed', completion);
    this.#events.end();
    this.#ending.resolve(completion);
  }

  #leaveAgent(): void {
    this.#enter({ kind: 'over' });
    this.#owner.onOver();
    this.#requests.close('turn_ended');
    this.#interactions.abort();
  }
}
