import type { AgentEventPayload, AgentTurnCompletion } from '../protocol/events.js';
import type { AgentContent, AgentFileChange, AgentItemStatus, AgentToolCall } from '../protocol/items.js';
import type { AgentApprovalRequest } from '../protocol/requests.js';

/** A conversation as a person sees it. It is plain JSON, and is never changed once it has been made. */
export interface Transcript {
  readonly version: 1;
  /** Oldest first. An entry that an event did not change is the same object as before. */
  readonly entries: readonly TranscriptEntry[];
  /** The turn that has started and not ended. */
  readonly runningTurn?: Scope;
  /** The latest figures for the context window and the cost. */
  readonly usage?: AgentEventPayload<'usage.observed'>;
  /** What the limits removed: the oldest entries, and streamed text, whether it was cut off or went with its entry. */
  readonly dropped: { readonly entries: number; readonly characters: number };
  readonly limits: { readonly maxEntries: number; readonly maxCharacters: number };
  /** The sum of the entries' sizes, which `limits.maxCharacters` bounds. */
  readonly size: number;
}

/** One thing to show. Narrow it by `kind`. More kinds may be added: ignore those that you do not know. */
export type TranscriptEntry = EntryBase & EntryContent;

export type EntryContent = ItemContent | PlanContent | ApprovalContent | WarningContent | EndingContent;

export interface Scope {
  readonly sessionId: string;
  /** Absent for activity between turns. */
  readonly turnId?: string;
}

export interface EntryBase extends Scope {
  /** Counts from 0 and never repeats in a transcript, as item IDs can. */
  readonly id: number;
  /** When the entry's first event happened. An unknown ending has no event, and so no time. */
  readonly occurredAt?: string;
  /** Part of the entry is missing: it was over the limit, or its start was not seen. */
  readonly truncated?: true;
  /** The characters that it counts for against `limits.maxCharacters`. */
  readonly size: number;
}

export type ItemContent = {
  readonly itemId: string;
  readonly status: AgentItemStatus;
  readonly title?: string;
  readonly summary?: string;
  /** The tool call that started the sub-agent whose item this is. */
  readonly parentItemId?: string;
  /** All that was streamed: a message's words, a command's output or a file change's lines. */
  readonly text: string;
} & (
  | {
      readonly kind: 'user_message' | 'assistant_message' | 'reasoning' | 'plan_text';
      readonly details?: { readonly content: readonly AgentContent[] };
    }
  | { readonly kind: 'tool'; readonly details?: AgentToolCall }
  | {
      readonly kind: 'file_change';
      readonly details?: { readonly changes: readonly AgentFileChange[]; readonly truncated?: boolean };
    }
);

interface PlanContent extends Readonly<AgentEventPayload<'turn.plan.updated'>> {
  readonly kind: 'plan';
}

export interface ApprovalContent {
  readonly kind: 'approval';
  readonly request: AgentApprovalRequest;
  /** `unknown` means that the agent no longer waits, and that no event said why. */
  readonly status: 'pending' | 'approved' | 'denied' | 'unavailable' | 'unknown';
  /** The option that was chosen. */
  readonly optionId?: string;
  /** Why it is `unavailable`. */
  readonly reason?: AgentEventPayload<'request.unavailable'>['reason'];
}

interface WarningContent extends Readonly<AgentEventPayload<'runtime.warning'>> {
  readonly kind: 'warning';
}

interface EndingContent extends Readonly<Omit<AgentTurnCompletion, 'outcome'>> {
  readonly kind: 'ending';
  readonly outcome: AgentTurnCompletion['outcome'] | 'unknown';
}
