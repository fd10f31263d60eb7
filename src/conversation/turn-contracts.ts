import type { AgentEvent, AgentTurnCompletion, EventScope } from '../protocol/events.js';
import type { AgentSessionId, AgentTurnId } from '../protocol/ids.js';
import type { AgentInputPart } from '../protocol/input.js';
import type { AgentProviderSession } from '../runtime/session-contracts.js';
import type { WarningQueue } from '../support/warning-queue.js';
import type { RequestHandler } from './request-relay.js';

/** What all the turns of one conversation share. */
export interface ConversationSetup {
  readonly source: Pick<AgentProviderSession, 'startTurn'> & Partial<Pick<AgentProviderSession, 'interruption'>>;
  readonly sessionId: AgentSessionId;
  /** The host's own warnings, which join the events of the next turn. */
  readonly warnings?: WarningQueue;
  /** They are part of every turn, before the turn's own steps. */
  readonly steps?: readonly TurnStep[];
  readonly listeners?: Listeners;
}

/** Those who follow a whole conversation. Unlike a step, they may start the next turn when they see an ending. */
export interface Listeners {
  /** Whether a turn has to run to its end even if nobody reads it. */
  readonly isListening: boolean;
  show(event: AgentEvent): void;
  /** The turn has no events for them, or no more. Without an error, it was canceled while it waited. */
  showLoss(scope: EventScope, error?: unknown): void;
}

/** Something that happens around a turn, such as a snapshot, a check or a budget. The methods are in the order of their calls. */
export interface TurnStep {
  /** True if it must see the events as they happen, even when the caller reads them late or slowly. */
  readonly isUrgent?: boolean;
  /** Runs once, when the turn has left the queue. If it throws, nothing is sent. A cancel or the deadline aborts it. */
  prepare?(signal: AbortSignal): Promise<void>;
  /** May add to the turn's first prompt, once every step has prepared. */
  amend?(parts: readonly AgentInputPart[]): readonly AgentInputPart[];
  /** Runs before each of the turn's prompts. If it throws, that prompt is not sent. */
  beforePrompt?(): Promise<void> | void;
  /** Called just as a prompt is sent. */
  onDispatch?(): void;
  /** Sees each event just before the turn's reader does. */
  observe?(event: AgentEvent, turn: TurnControl): void;
  /** Judges each answer, as the steps before it have left it. It must not throw. */
  review?(completion: AgentTurnCompletion, bounds: TurnBounds): Promise<Review> | Review;
  /**
   * Runs when the agent's work is over, with no completion if it has none. Its warnings still join the turn.
   * It must not throw. A cancel aborts `canceled`, which may have happened already.
   */
  conclude?(completion: AgentTurnCompletion | undefined, canceled: AbortSignal): Promise<void> | void;
  /** The turn has no ending: its prompt was not sent, or its outcome is unknown. */
  observeLoss?(error: unknown): void;
  /** The fields that it adds to the result. With no completion, those that it knows so far. */
  report?(completion?: AgentTurnCompletion): object | undefined;
}

export interface TurnBounds {
  /** A cancel aborts it. */
  readonly signal: AbortSignal;
  readonly deadlineMs: number;
}

export interface Review {
  /** How the turn ends if there is no `prompt`, or if that cannot be sent. */
  readonly ending: AgentTurnCompletion;
  /** Asks the agent again, within the same turn. */
  readonly prompt?: readonly AgentInputPart[];
}

export interface TurnControl {
  /** Cancels the turn, and does not wait. */
  requestStop(): void;
}

/** A prompt's content, with the steps whose code was loaded along with it. */
export interface Draft {
  readonly parts: readonly AgentInputPart[];
  readonly steps?: readonly TurnStep[];
}

export interface TurnInput {
  readonly turnId: AgentTurnId;
  /** Called only if the turn is not refused at once. If its promise rejects, so does the turn, and nothing is sent. */
  compose(): Draft | Promise<Draft>;
  /** It counts from when the turn leaves the queue. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
  readonly requests: RequestHandler;
  readonly steps: readonly TurnStep[];
}
