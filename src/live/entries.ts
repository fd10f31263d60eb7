import {
  type AgentApprovalRequest,
  type AgentEvent,
  AgentOutcomeUnknownError,
  type SessionBinding,
  type TurnResult,
} from '../session/index.js';
import { AgentProcessError, codeOf, messageOf } from '../support/errors.js';

/** One thing that happened in a live session, as plain JSON. `seq` counts from 1, and `atMs` is the time of day. */
export type Entry = Happening & { readonly seq: number; readonly atMs: number };

/** Each queued prompt ends once, and each approval is settled once, before its prompt ends. */
export type Happening =
  | { readonly type: 'prompt.queued'; readonly prompt: PromptInfo }
  /** It has left the queue. The session may have yet to open. */
  | { readonly type: 'prompt.started'; readonly promptId: string }
  | { readonly type: 'prompt.ended'; readonly promptId: string; readonly ending: PromptEnding }
  | { readonly type: 'event'; readonly event: AgentEvent }
  | { readonly type: 'approval.asked'; readonly approval: Approval }
  | { readonly type: 'approval.settled'; readonly approvalId: string; readonly settlement: Settlement }
  | { readonly type: 'session.opened'; readonly binding: SessionBinding }
  | { readonly type: 'session.closed'; readonly cause: CloseCause };

export interface PromptInfo {
  readonly id: string;
  readonly text: string;
  /** Who sent it, in the owner's own terms. */
  readonly client?: string;
}

export type PromptEnding =
  | { readonly kind: 'result'; readonly result: TurnResult }
  /** With no error, it was canceled first. */
  | { readonly kind: 'not_sent'; readonly error?: Failure }
  | { readonly kind: 'unknown'; readonly error: Failure; readonly soFar: SoFar };

type SoFar = Pick<AgentOutcomeUnknownError, 'text' | 'denials' | 'warnings' | 'changes' | 'patch'>;

/** An error without its stack and the agent's stderr. It may still name the host's paths. */
export interface Failure {
  readonly code?: string;
  readonly message: string;
  readonly detail?: string;
}

export interface Approval {
  /** Our own, since the agent's may come again in a later session. */
  readonly id: string;
  readonly request: AgentApprovalRequest;
  readonly delegate?: string;
}

export interface Answer {
  readonly approved: boolean;
  /** Needed where there are several ways to approve. */
  readonly optionId?: string;
  readonly reason?: string;
  readonly client?: string;
}

/** `withdrawal` means that the agent no longer waits, or that its turn is stopping. */
export interface Settlement extends Answer {
  readonly by: 'client' | 'expiry' | 'withdrawal';
}

export type CloseCause = 'idle' | 'lost' | 'closed';

/** What holds after the entry `seq`. */
export interface LiveState {
  readonly seq: number;
  readonly isOpen: boolean;
  readonly running: PromptInfo | undefined;
  readonly queue: readonly PromptInfo[];
  readonly approvals: readonly Approval[];
}

/** Any error but an unknown outcome means that the prompt was not sent. */
export function endingOfError(error: unknown): PromptEnding {
  const code = codeOf(error);
  const failure = {
    code: typeof code === 'string' ? code : undefined,
    message: messageOf(error),
    detail: error instanceof AgentProcessError ? error.detail : undefined,
  };
  if (!(error instanceof AgentOutcomeUnknownError)) return { kind: 'not_sent', error: failure };
  const { text, denials, warnings, changes, patch } = error;
  return { kind: 'unknown', error: failure, soFar: { text, denials, warnings, changes, patch } };
}
