import type { AgentApprovalRequest, ChangedFile, TurnResult } from '../session/index.js';
import type { Transcript, TranscriptEntry } from '../transcript/index.js';

/** A message of a chat. It is one of the AI SDK's UI messages, so `useChat<ChatMessage>()` takes it. */
export interface ChatMessage {
  id: string;
  role: 'user' | 'assistant';
  /** `revision` tells the server what a page has when it answers an approval. */
  metadata?: Ending & { context?: Transcript['usage']; revision?: number };
  parts: Part[];
}

/** All of it is absent while the turn runs. */
export interface Ending {
  outcome?: TurnResult['outcome'] | 'unknown';
  reason?: string;
  usage?: TurnResult['usage'];
  error?: { code: string; message: string };
}

export type Part =
  | { type: 'text'; text: string; state?: 'streaming' | 'done' }
  | { type: 'reasoning'; id?: string; text: string; state?: 'streaming' | 'done' }
  | { type: 'file'; mediaType: string; url: string; filename?: string }
  | { type: 'steering-message'; id: string; parts: { type: 'text'; text: string }[] }
  | ToolPart
  | DataPart<'tool', ToolPart>
  | DataPart<'plan', Extract<TranscriptEntry, { kind: 'plan' }>['steps']>
  | DataPart<'warning', { code: string; message: string }>
  | DataPart<'attachment', { name: string; url?: string }>
  | DataPart<'changes', { changes: readonly ChangedFile[]; patch?: string; omitted?: number; undone?: true }>
  /** It reaches only `onData`, and is never in a message. */
  | DataPart<'late-answer', { approvalId: string }>;

type DataPart<Name extends string, Data> = { type: `data-${Name}`; id: string; data: Data };

export type Subject = AgentApprovalRequest['subject'];
export type ToolCall = NonNullable<Subject['toolCall']>;

export type ToolPart = {
  type: 'dynamic-tool';
  toolCallId: string;
  toolName: string;
  title?: string;
  input: unknown;
  providerExecuted: true;
  toolMetadata: Pick<ToolCall, 'toolKind' | 'commandSummary' | 'exitCode' | 'locations' | 'content'> & {
    status: Extract<TranscriptEntry, { kind: 'tool' }>['status'];
  };
} & ToolState;

export type ToolState =
  | { state: 'input-available'; approval?: never }
  | { state: 'approval-requested'; approval: { id: string; descriptor: Question } }
  | { state: 'output-available'; output: string; preliminary?: boolean; approval?: Answered<true> }
  | { state: 'output-error'; errorText: string; approval?: Answered<true> }
  | { state: 'output-denied'; approval: Answered<false> };

export type Decision = { id: string; approved: boolean; reason?: string };

/** Its `descriptor` has no options left. */
type Answered<Approved extends boolean> = Decision & { approved: Approved; descriptor: Question };

/** What a person must see, beside the tool call, before they answer. */
export interface Question extends Pick<Subject, 'description' | 'earlier' | 'incomplete'> {
  /** The ways to approve. If there are several, the answer's `reason` must be the `optionId` of one. */
  options: { optionId: string; label: string }[];
  delegate?: string;
}

/** An assistant message as it stands at one moment. */
export interface View {
  readonly id: string;
  /** By a key that lasts as long as the part. A part that has not changed is the same object. */
  readonly parts: ReadonlyMap<string, Part>;
  readonly metadata: NonNullable<ChatMessage['metadata']>;
  readonly stage: 'running' | 'asking' | 'over';
}

export interface ViewSource {
  view(): View;
  /** Calls the listener after each change, and returns the function that stops that. */
  watch(listener: () => void): () => void;
}

export function toMessage({ id, parts, metadata }: View): ChatMessage {
  return { id, role: 'assistant', metadata, parts: [...parts.values()] };
}

export function finishedSource({ id, parts, metadata = {} }: ChatMessage): ViewSource {
  const view: View = { id, metadata, stage: 'over', parts: new Map(parts.map((part, index) => [`${index}`, part])) };
  return { view: () => view, watch: () => () => {} };
}
