import type { AgentEvent, AgentTurnCompletion, EventScope } from '../protocol/events.js';
import type { AgentSessionId, AgentTurnId } from '../protocol/ids.js';
import type { AgentInputPart } from '../protocol/input.js';
import type { AgentProviderSession } from '../runtime/session-contracts.js';
import type { FollowUp } from './follow-ups.js';
import type { RequestHandler } from './request-relay.js';
import type { Warnings } from './warnings.js';

/** What all the turns of one conversation share. */
export interface ConversationParts {
  readonly source: Pick<AgentProviderSession, 'startTurn'> & Partial<Pick<AgentProviderSession, 'interruption'>>;
  readonly sessionId: AgentSessionId;
  readonly warnings: Warnings;
  /** They see every turn, before the turn's own observers do. */
  readonly observers?: readonly TurnObserver[];
  readonly audience?: Audience;
  /** A budget is charged as events are read, so a turn must not wait for a reader. */
  readonly hasBudget?: boolean;
  /** Runs before every prompt. If it throws, the prompt is not sent. */
  checkBeforePrompt?(): Promise<void>;
  /** Runs when the agent has ended a turn. A warning that it adds still joins that turn. */
  checkAfterTurn?(completion: AgentTurnCompletion): void;
}

/** Those who follow a whole conversation. Unlike an observer, they may start the next turn when they see an ending. */
export interface Audience {
  /** Whether a turn has to run to its end even if nobody reads it. */
  readonly isListening: boolean;
  show(event: AgentEvent): void;
  /** The turn has no events for them, or no more. Without an error, it was canceled while it waited. */
  showLoss(scope: EventScope, error?: unknown): void;
}

/** Sees each event of a turn just before the turn's reader does. */
export interface TurnObserver {
  observe(event: AgentEvent, turn: TurnControl): void;
  /** The turn has no ending: its prompt was not sent, or its outcome is unknown. */
  observeLoss?(error: unknown): void;
}

export interface TurnControl {
  /** Cancels the turn, and does not wait. */
  requestStop(): void;
}

export interface TurnInput<Result> {
  readonly turnId: AgentTurnId;
  /** Called only if the turn is not refused at once. If its promise rejects, so does the turn, and nothing is sent. */
  parts(): readonly AgentInputPart[] | Promise<readonly AgentInputPart[]>;
  /** It counts from when the turn leaves the queue. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
  readonly requests: RequestHandler;
  readonly observers: readonly TurnObserver[];
  /** Runs once the turn has left the queue. If it throws, the prompt is not sent. A cancel or the deadline aborts it. */
  prepare?(signal: AbortSignal): Promise<void>;
  /** Runs when the agent has answered, and may ask it again within the same turn. */
  readonly followUp?: FollowUp;
  /** Runs when the agent's work is over, before the result is made or the error thrown. It must not throw. */
  conclude?(error?: unknown): Promise<void>;
  /** Called just before the prompt is sent. */
  onDispatch?(): void;
  /** Makes the result, once the observers have seen the ending. */
  toResult(completion: AgentTurnCompletion): Result;
}

export type AdmittedTurn<Result> = Omit<TurnInput<Result>, 'parts'> & {
  readonly parts: ReturnType<TurnInput<Result>['parts']>;
};
