import {
  type AgentEvent,
  type AgentEventOutput,
  type AgentTurnCompletion,
  createEventOutput,
  type EventScope,
} from '../protocol/events.js';
import type { AgentInputPart } from '../protocol/input.js';
import { AgentOutcomeUnknownError } from '../runtime/errors.js';
import { notDispatchedOutputs } from '../runtime/not-dispatched.js';
import type { AgentProviderTurnExecution } from '../runtime/session-contracts.js';
import { ignore } from '../support/cleanup.js';
import { onAbort, startTimer, withSignal } from '../support/deadline.js';
import { deferred } from '../support/deferred.js';
import { invalidOptions } from '../support/errors.js';
import { withFollowUps } from './follow-ups.js';
import { RequestRelay } from './request-relay.js';
import type {
  ConversationSetup,
  Draft,
  Review,
  TurnBounds,
  TurnControl,
  TurnInput,
  TurnStep,
} from './turn-contracts.js';
import { TurnReader, type Urgency } from './turn-reader.js';

/** An ISO time has four digits for the year. */
const LATEST_DEADLINE_MS = Date.UTC(9999, 0);
/** The provider must be the first to act on the deadline, so that the turn ends as expired. */
const AFTER_DEADLINE_MS = 10;
const PAST_DEADLINE = new Error('The turn’s deadline has passed.');

type Pull = IteratorResult<AgentEventOutput>;

interface Started {
  readonly outputs: AsyncIterator<AgentEventOutput> | Iterator<AgentEventOutput>;
  readonly first: Pull | Promise<Pull>;
  readonly execution?: AgentProviderTurnExecution;
}

/** `withdrawn` is a turn that was canceled or refused while it waited. Another turn is running, so the listeners see none of it. */
type Stage = 'waiting' | 'withdrawn' | 'running' | 'over';

/**
 * Reads a provider's turn: answers its requests, adds the host's own events, and shows them all to its steps.
 * The deadline and the cancel are handed to the provider, which alone knows where the turn stands.
 */
export class RunningTurn<Result extends AgentTurnCompletion = AgentTurnCompletion>
  implements AsyncIterable<AgentEvent>, TurnControl
{
  readonly #setup: ConversationSetup;
  readonly #input: TurnInput;
  readonly #draft: Draft | Promise<Draft>;
  readonly #onLeave: () => void;
  readonly #scope: EventScope;
  readonly #requests: RequestRelay;
  readonly #started = deferred<Started>();
  readonly #result = deferred<Result>();
  readonly #stopper = new AbortController();
  readonly #events = new TurnReader(this.#read());
  readonly #disarm: (() => void)[] = [];
  #steps: readonly TurnStep[];
  #stage: Stage = 'waiting';
  #isConcluded = false;
  /** An event between turns with this time, or a later one, came after this turn. */
  laterEventsFromMs: number | undefined;

  /** The turn waits until `begin`. `onLeave` is called once it no longer needs the session. */
  constructor(setup: ConversationSetup, input: TurnInput, draft: Draft | Promise<Draft>, onLeave: () => void) {
    this.#setup = setup;
    this.#draft = draft;
    this.#input = input;
    this.#onLeave = onLeave;
    this.#scope = { sessionId: setup.sessionId, turnId: input.turnId };
    this.#steps = input.steps;
    this.#requests = new RequestRelay(input.requests);
    this.#result.promise.catch(ignore);
    this.#started.promise.catch((error: unknown) => this.#fail(error));
    Promise.resolve(draft).catch((error: unknown) => this.#withdraw(error));
  }

  begin(): void {
    this.#stage = 'running';
    this.#steps = [...(this.#setup.steps ?? []), ...this.#steps];
    // The provider's word that the turn has expired waits behind unread events, and an open dialog should not.
    this.#disarm.push(startTimer(this.#input.timeoutMs + AFTER_DEADLINE_MS, () => this.#requests.stop()));
    this.#start().then(this.#started.resolve, this.#started.reject);
    if (this.#steps.some((step) => step.isUrgent)) this.runUnattended('needed');
  }

  followSignal(): void {
    this.#disarm.push(onAbort(this.#input.signal, () => this.requestStop()));
  }

  runUnattended(urgency: Urgency): void {
    this.#events.readAhead(urgency);
  }

  /** Unlike `result`, this reads no events and never rejects. */
  get ended(): Promise<void> {
    return this.#result.promise.then(ignore, ignore);
  }

  get result(): Promise<Result> {
    // The caller may be about to await it inside the loop.
    if (this.#events.hasLoop) this.#events.readAhead('needed');
    // The drain waits a moment, so that a caller can take `result` and then start to iterate.
    queueMicrotask(() => void this.#events.drainIfUnclaimed());
    return this.#result.promise;
  }

  get soFar(): Omit<Result, keyof AgentTurnCompletion> {
    return this.#report();
  }

  [Symbol.asyncIterator](): AsyncIterator<AgentEvent> {
    return this.#events.claim(() => this.requestStop());
  }

  async cancel(): Promise<void> {
    await this.stop();
    await this.#events.drainIfUnclaimed();
  }

  async steer(text: string): Promise<boolean> {
    if (typeof text !== 'string' || text.trim() === '')
      throw invalidOptions('A steering message must be text, and not empty.');
    const { execution } = await this.#started.promise.catch(() => ({ execution: undefined }));
    return (await execution?.steer?.(text)) ?? false;
  }

  /** Waits until the agent has stopped. It reads no events, so it can be called from inside the loop over them. */
  async stop(): Promise<void> {
    this.requestStop();
    if (this.#stage !== 'running') return;
    try {
      await this.#started.promise;
      await this.#setup.source.interruption?.interruptTurn({ turnId: this.#input.turnId, reason: 'user_requested' });
    } catch {
      // The turn has ended already, or its outcome is unknown. `result` says which.
    }
  }

  requestStop(): void {
    if (this.#stage === 'over') return;
    for (const disarm of this.#disarm) disarm();
    this.#stopper.abort(this.#input.signal?.reason);
    this.#requests.stop();
    this.#withdraw();
  }

  /** Takes a waiting turn out of the queue. Without an error, it was canceled. */
  #withdraw(error?: unknown): void {
    if (this.#stage !== 'waiting') return;
    this.#stage = 'withdrawn';
    if (error === undefined) this.#started.resolve(this.#notSent('canceled'));
    else this.#started.reject(error);
    this.#onLeave();
    this.#setup.listeners?.showLoss(this.#scope, error);
  }

  /** The ending of a turn that was stopped in the queue, or while it was made ready. */
  #notSent(cause: 'canceled' | 'expired'): Started {
    const outputs = notDispatchedOutputs(this.#scope, {
      outcome: cause,
      ...(cause === 'canceled' && { cancelRequested: true }),
    });
    return { outputs, first: outputs.next() };
  }

  async #start(): Promise<Started> {
    const { signal } = this.#stopper;
    const deadlineMs = Math.ceil(Date.now() + this.#input.timeoutMs);
    try {
      const { parts, steps = [] } = await this.#draft;
      this.#steps = [...this.#steps, ...steps];
      for (const step of this.#steps) {
        const timeout = { ms: deadlineMs - Date.now(), error: () => PAST_DEADLINE };
        if (step.prepare) await withSignal({ signals: [signal], timeout }, (own) => step.prepare?.(own));
      }
      const send = (content: readonly AgentInputPart[]) => this.#send(content, deadlineMs);
      const sent = await send(this.#steps.reduce((content, step) => step.amend?.(content) ?? content, parts));
      const execution = withFollowUps(sent, (completion) => this.#review(completion, { signal, deadlineMs }), send);
      this.#requests.attach(execution);
      // The first pull sends the prompt, which must not wait for a reader.
      const outputs = execution.outputs[Symbol.asyncIterator]();
      const first = outputs.next();
      first.catch(ignore);
      return { outputs, first, execution };
    } catch (error) {
      if (error === PAST_DEADLINE) return this.#notSent('expired');
      // The runtime refuses a turn whose signal has aborted. To the caller, that is a cancel.
      if (!signal.aborted || error !== signal.reason) throw error;
      return this.#notSent('canceled');
    }
  }

  async #send(parts: readonly AgentInputPart[], deadlineMs: number): Promise<AgentProviderTurnExecution> {
    for (const step of this.#steps) if (step.beforePrompt) await step.beforePrompt();
    return this.#setup.source.startTurn({
      turnId: this.#input.turnId,
      interactionMode: 'default',
      parts,
      deadlineAt: deadlineMs < LATEST_DEADLINE_MS ? new Date(deadlineMs).toISOString() : undefined,
      signal: this.#stopper.signal,
      onProviderExecutionStarted: () => {
        for (const step of this.#steps) step.onDispatch?.();
        queueMicrotask(() => this.#noteSent());
      },
    });
  }

  /**
   * The provider has just ended what was open between turns, and those events must not count as later ones. They are
   * read before the next tick. From then on, an event of the same millisecond can only be from a very fast agent.
   */
  #noteSent(): void {
    if (this.laterEventsFromMs !== undefined) return;
    const sentAtMs = Date.now();
    this.laterEventsFromMs = sentAtMs + 1;
    process.nextTick(() => {
      this.laterEventsFromMs = sentAtMs;
    });
  }

  /** The first step that asks the agent again ends the round. */
  async #review(completion: AgentTurnCompletion, bounds: TurnBounds): Promise<Review> {
    let review: Review = { ending: completion };
    for (const step of this.#steps)
      if (step.review && !review.prompt) review = await step.review(review.ending, bounds);
    return review;
  }

  async *#read(): AsyncGenerator<AgentEvent> {
    // A loop hears of a failed start only once the session is free, so that it can prompt again at once.
    await this.#started.promise.catch(() => this.ended);
    const { outputs, first } = await this.#started.promise;
    const ownsSession = this.#stage === 'running';
    try {
      for (let pull = await first; !pull.done; pull = await outputs.next()) {
        const { event } = pull.value;
        this.#requests.observe(event);
        if (event.type === 'turn.completed' && ownsSession) await this.#conclude(event.payload);
        while (ownsSession && mayFollowOwnEvents(event)) {
          const own = this.#takeOwnEvent(event);
          if (!own) break;
          yield this.#publish(own);
        }
        if (event.type !== 'turn.completed') {
          yield this.#publish(event);
          continue;
        }
        await outputs.return?.();
        this.#observe(event);
        this.#result.resolve(this.#report(event.payload));
        this.#end(() => this.#setup.listeners?.show(event));
        yield event;
        return;
      }
      throw new AgentOutcomeUnknownError('Its events ended without turn.completed.');
    } catch (error) {
      // If a step threw, the provider is still at work. Leaving its events cancels the turn.
      await Promise.resolve(outputs.return?.()).catch(ignore);
      // What was approved just before a crash matters most of all.
      const answer = this.#requests.takeAnswer();
      if (answer) yield this.#publish(createEventOutput(this.#scope, 'request.resolved', answer).event);
      await this.#fail(error);
      throw error;
    }
  }

  #takeOwnEvent(scope: EventScope): AgentEvent | undefined {
    const answer = this.#requests.takeAnswer();
    if (answer) return createEventOutput(scope, 'request.resolved', answer).event;
    const warning = this.#setup.warnings?.take();
    return warning && createEventOutput(scope, 'runtime.warning', warning).event;
  }

  #publish(event: AgentEvent): AgentEvent {
    this.#observe(event);
    if (event.type === 'request.opened') this.#requests.open(event.payload.request);
    if (this.#stage === 'running') this.#setup.listeners?.show(event);
    return event;
  }

  #observe(event: AgentEvent): void {
    for (const step of this.#steps) step.observe?.(event, this);
  }

  async #conclude(completion?: AgentTurnCompletion): Promise<void> {
    // A step can still fail the turn after its ending has come.
    if (this.#isConcluded) return;
    this.#isConcluded = true;
    for (const step of this.#steps) if (step.conclude) await step.conclude(completion, this.#stopper.signal);
  }

  #report(completion?: AgentTurnCompletion): Result {
    return Object.assign({}, completion, ...this.#steps.map((step) => step.report?.(completion)));
  }

  async #fail(error: unknown): Promise<void> {
    if (this.#stage === 'running') await this.#conclude();
    if (error instanceof AgentOutcomeUnknownError) {
      // No later turn will come to carry what still waits.
      for (let own = this.#takeOwnEvent(this.#scope); own; own = this.#takeOwnEvent(this.#scope)) this.#publish(own);
      for (const [name, value] of Object.entries(this.#report()))
        Object.defineProperty(error, name, { value, configurable: true });
    }
    for (const step of this.#steps) step.observeLoss?.(error);
    this.#result.reject(error);
    this.#end(() => this.#setup.listeners?.showLoss(this.#scope, error));
  }

  /** The session is free before the listeners hear of it. The next turn starts later still, since it has to await. */
  #end(tell: () => void): void {
    const ownedSession = this.#stage === 'running';
    this.#stage = 'over';
    for (const disarm of this.#disarm) disarm();
    this.#requests.withdraw();
    if (!ownedSession) return;
    this.#onLeave();
    tell();
  }
}

/** Nothing may come before `turn.started`, and a quick answer must not come before the turn is seen to wait for it. */
function mayFollowOwnEvents({ type, payload }: AgentEvent): boolean {
  return type !== 'turn.started' && !(type === 'turn.state_changed' && payload.state === 'waiting_for_request');
}
