import {
  type AgentEvent,
  type AgentEventOutput,
  type AgentTurnCompletion,
  createEventOutput,
  type EventScope,
} from '../protocol/events.js';
import type { AgentSessionId, AgentTurnId } from '../protocol/ids.js';
import type { AgentInputPart } from '../protocol/input.js';
import { AgentOutcomeUnknownError } from '../runtime/errors.js';
import { notDispatchedOutputs } from '../runtime/not-dispatched.js';
import type { AgentProviderSession } from '../runtime/session-contracts.js';
import { ignore } from '../support/cleanup.js';
import { onAbort, startTimer } from '../support/deadline.js';
import { deferred } from '../support/deferred.js';
import { SingleConsumer } from '../support/single-consumer.js';
import { AcpHostError } from './errors.js';
import { type RequestHandler, RequestRelay } from './request-relay.js';
import type { Warnings } from './warnings.js';

/** An ISO time has four digits for the year. */
const LATEST_DEADLINE_MS = Date.UTC(9999, 0);
/** The provider must be the first to act on the deadline, so that the turn ends as expired. */
const AFTER_DEADLINE_MS = 10;

/** What all the turns of one conversation share. */
export interface ConversationParts {
  readonly source: Pick<AgentProviderSession, 'startTurn'> & Partial<Pick<AgentProviderSession, 'interruption'>>;
  readonly sessionId: AgentSessionId;
  readonly warnings: Warnings;
  /** They see every turn, before the turn's own observers do. */
  readonly observers?: readonly TurnObserver[];
  /** Runs before every prompt. If it throws, the prompt is not sent. */
  checkBeforePrompt?(): Promise<void>;
  /** Runs when the agent has ended a turn. A warning that it adds still joins that turn. */
  checkAfterTurn?(completion: AgentTurnCompletion): void;
}

/** Sees each event of a turn just before the turn's reader does. */
export interface TurnObserver {
  observe(event: AgentEvent, turn: TurnControl): void;
}

export interface TurnControl {
  /** Cancels the turn, and does not wait. */
  requestStop(): void;
}

export interface TurnInput<Result> {
  readonly turnId: AgentTurnId;
  readonly parts: readonly AgentInputPart[];
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
  readonly requests: RequestHandler;
  readonly observers: readonly TurnObserver[];
  /** Called just before the prompt is sent. */
  onDispatch?(): void;
  /** Makes the result, once the observers have seen the ending. */
  toResult(completion: AgentTurnCompletion): Result;
}

type Pull = IteratorResult<AgentEventOutput>;

interface Started {
  readonly outputs: AsyncIterator<AgentEventOutput> | Iterator<AgentEventOutput>;
  readonly first: Pull | Promise<Pull>;
}

/**
 * Reads a provider's turn: answers its requests, adds the host's own events, and shows them all to the observers.
 * The deadline and the cancel are handed to the provider, which alone knows where the turn stands.
 */
export class RunningTurn<Result> implements AsyncIterable<AgentEvent>, TurnControl {
  readonly #parts: ConversationParts;
  readonly #input: TurnInput<Result>;
  readonly #scope: EventScope;
  readonly #observers: readonly TurnObserver[];
  readonly #requests: RequestRelay;
  readonly #started: Promise<Started>;
  readonly #result = deferred<Result>();
  readonly #stopper = new AbortController();
  readonly #events = this.#read();
  readonly #consumer = new SingleConsumer(eventsConsumed);
  readonly #disarm: (() => void)[] = [];
  #over = false;

  constructor(parts: ConversationParts, input: TurnInput<Result>) {
    this.#parts = parts;
    this.#input = input;
    this.#scope = { sessionId: parts.sessionId, turnId: input.turnId };
    this.#observers = [...(parts.observers ?? []), ...input.observers];
    this.#requests = new RequestRelay(input.requests);
    this.#result.promise.catch(ignore);
    this.#started = this.#start();
    this.#started.catch((error: unknown) => this.#end({ error }));
    // The provider's word that the turn has expired waits behind unread events, and an open dialog should not.
    this.#disarm.push(startTimer(input.timeoutMs + AFTER_DEADLINE_MS, () => this.#requests.stop()));
    this.#disarm.push(onAbort(input.signal, () => this.requestStop()));
  }

  /** Whether the result is known. The agent may have finished earlier, with events still unread. */
  get isOver(): boolean {
    return this.#over;
  }

  get result(): Promise<Result> {
    // The drain waits a moment, so that a caller can take `result` and then start to iterate.
    queueMicrotask(() => void this.#drainIfUnclaimed());
    return this.#result.promise;
  }

  [Symbol.asyncIterator](): AsyncIterator<AgentEvent> {
    this.#consumer.claim();
    return {
      next: () => this.#events.next(),
      return: async () => {
        this.requestStop();
        await this.#drain();
        return { done: true, value: undefined };
      },
    };
  }

  async cancel(): Promise<void> {
    await this.stop();
    await this.#drainIfUnclaimed();
  }

  /** Waits until the agent has stopped. It reads no events, so it can be called from inside the loop over them. */
  async stop(): Promise<void> {
    if (this.#over) return;
    this.requestStop();
    try {
      await this.#started;
      await this.#parts.source.interruption?.interruptTurn({ turnId: this.#input.turnId, reason: 'user_requested' });
    } catch {
      // The turn has ended already, or its outcome is unknown. `result` says which.
    }
  }

  requestStop(): void {
    if (this.#over) return;
    for (const disarm of this.#disarm) disarm();
    this.#stopper.abort(this.#input.signal?.reason);
    this.#requests.stop();
  }

  async #start(): Promise<Started> {
    const { turnId, parts, timeoutMs, onDispatch } = this.#input;
    const { signal } = this.#stopper;
    const deadlineMs = Math.ceil(Date.now() + timeoutMs);
    await this.#parts.checkBeforePrompt?.();
    try {
      const execution = this.#parts.source.startTurn({
        turnId,
        interactionMode: 'default',
        parts,
        deadlineAt: deadlineMs < LATEST_DEADLINE_MS ? new Date(deadlineMs).toISOString() : undefined,
        signal,
        onProviderExecutionStarted: onDispatch,
      });
      this.#requests.attach(execution);
      // The first pull sends the prompt, which must not wait for a reader.
      const outputs = execution.outputs[Symbol.asyncIterator]();
      const first = outputs.next();
      first.catch(ignore);
      return { outputs, first };
    } catch (error) {
      // The runtime refuses a turn whose signal has aborted. To the caller, that is a cancel.
      if (!signal.aborted || error !== signal.reason) throw error;
      const outputs = notDispatchedOutputs(this.#scope, { outcome: 'canceled', cancelRequested: true });
      return { outputs, first: outputs.next() };
    }
  }

  async *#read(): AsyncGenerator<AgentEvent> {
    const { outputs, first } = await this.#started;
    try {
      for (let pull = await first; !pull.done; pull = await outputs.next()) {
        const { event } = pull.value;
        this.#requests.observe(event);
        if (event.type === 'turn.completed') this.#parts.checkAfterTurn?.(event.payload);
        while (mayFollowOwnEvents(event)) {
          const own = this.#takeOwnEvent(event);
          if (!own) break;
          yield this.#publish(own);
        }
        if (event.type !== 'turn.completed') {
          yield this.#publish(event);
          continue;
        }
        await outputs.return?.();
        this.#publish(event);
        this.#end({ result: this.#input.toResult(event.payload) });
        yield event;
        return;
      }
      throw new AgentOutcomeUnknownError('Its events ended without turn.completed.');
    } catch (error) {
      // If an observer threw, the provider is still at work. Leaving its events cancels the turn.
      await Promise.resolve(outputs.return?.()).catch(ignore);
      // What was approved just before a crash matters most of all.
      const answer = this.#requests.takeAnswer();
      if (answer) yield this.#publish(createEventOutput(this.#scope, 'request.resolved', answer).event);
      this.#end({ error });
      throw error;
    }
  }

  #takeOwnEvent(scope: EventScope): AgentEvent | undefined {
    const answer = this.#requests.takeAnswer();
    if (answer) return createEventOutput(scope, 'request.resolved', answer).event;
    const warning = this.#parts.warnings.take();
    return warning && createEventOutput(scope, 'runtime.warning', warning).event;
  }

  /** The one place where observers see a turn's events. */
  #publish(event: AgentEvent): AgentEvent {
    for (const observer of this.#observers) observer.observe(event, this);
    if (event.type === 'request.opened') this.#requests.open(event.payload.request);
    return event;
  }

  #end(ending: { result: Result } | { error: unknown }): void {
    this.#over = true;
    for (const disarm of this.#disarm) disarm();
    this.#requests.withdraw();
    if ('result' in ending) this.#result.resolve(ending.result);
    else this.#result.reject(ending.error);
  }

  async #drainIfUnclaimed(): Promise<void> {
    if (this.#consumer.tryClaim()) await this.#drain().catch(ignore);
  }

  async #drain(): Promise<void> {
    while (!(await this.#events.next()).done);
  }
}

/** Nothing may come before `turn.started`, and a quick answer must not come before the turn is seen to wait for it. */
function mayFollowOwnEvents({ type, payload }: AgentEvent): boolean {
  return type !== 'turn.started' && !(type === 'turn.state_changed' && payload.state === 'waiting_for_request');
}

function eventsConsumed(): Error {
  const message = "A turn's events can be read once. Iterate before you await its result or cancel it.";
  return new AcpHostError('events_consumed', message);
}
