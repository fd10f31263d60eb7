import type { Answer, Entry, Gap, LiveState } from '../../live/index.js';
import {
  type OpenSessionOptions,
  type PermissionPreset,
  type PromptOptions,
  type Session,
  WorkspaceError,
} from '../../session/index.js';
import type { Code } from '../../support/codes.js';
import { AgentProcessError } from '../../support/errors.js';
import type { AcpDiagnostic } from '../../transport/index.js';
import { CommandError, describeFailure, type Failure } from '../failures.js';

/** Raise it with any change to these messages. An owner may be older than the command that attaches to it. */
export const PROTOCOL_VERSION = 1;

type Workspace = Session['workspace'];
type Heard<Listener extends keyof OpenSessionOptions> = Parameters<
  Extract<OpenSessionOptions[Listener], (value: never) => unknown>
>[0];

/** A client's first message, in every version. */
export interface Knock {
  readonly key: string;
}

/** An owner's first message. */
export interface Greeting extends Pick<Session, 'binding' | 'agent' | 'warnings'> {
  readonly type: 'greeting';
  readonly version: number;
  readonly workspace: Pick<Workspace, 'id' | 'path'>;
  readonly permissions: PermissionPreset | 'ask';
  readonly allowCommands?: readonly string[];
  /** A digest for each flag that holds for the whole session. */
  readonly settings: Readonly<Record<string, string>>;
  /** The flags that were typed at its start. */
  readonly typed: readonly string[];
}

export interface SentPrompt
  extends Pick<PromptOptions, 'attachments' | 'output' | 'verify' | 'verifyRetries' | 'trackChanges'> {
  /** The sender chooses it, so that it can find the prompt in the journal even if the owner never answers. */
  readonly journalId: string;
  readonly text: string;
  /** In Base64. */
  readonly images: readonly string[];
  /** A time of day, since the wait in the queue counts. */
  readonly deadlineMs?: number;
}

/** What a client can ask of an owner. */
export interface Calls
  extends Pick<Workspace, 'diff' | 'undo' | 'redo' | 'apply' | 'commit'>,
    Pick<Session, 'listSettings' | 'listCommands' | 'configure'> {
  /** Sends `attached`, and then the entries. With `catchUp`, those of the running turn come from its start. */
  attach(options: { readonly catchUp: boolean }): Promise<void>;
  /** Resolves to whether it has to wait for other prompts. */
  prompt(prompt: SentPrompt): Promise<boolean>;
  cancel(journalId: string): Promise<void>;
  steer(message: { readonly journalId: string; readonly text: string }): Promise<boolean>;
  /** The text of an approval's dialog. Only the owner knows where the agent's files are. */
  describe(approvalId: string): Promise<string | undefined>;
  answer(answer: Answer & { readonly approvalId: string }): Promise<boolean>;
}

export interface Call {
  readonly id: number;
  readonly method: keyof Calls;
  readonly argument?: unknown;
}

/** What an owner says besides its entries. Its starter hears these too, while the session opens. */
export type Aside =
  | { readonly type: 'note'; readonly text: string }
  | { readonly type: 'diagnostic'; readonly diagnostic: AcpDiagnostic }
  | { readonly type: 'agent.stderr'; readonly text: string }
  | { readonly type: 'delegate.event'; readonly progress: Heard<'onDelegateEvent'> }
  | { readonly type: 'delegate.status'; readonly task: Heard<'onDelegateStatus'> };

export interface Attached {
  readonly type: 'attached';
  readonly state: LiveState;
  /** The conversation before the running turn. */
  readonly transcript: Session['transcript'];
}

export type Reply = {
  readonly type: 'reply';
  readonly id: number;
  readonly value?: unknown;
  readonly error?: SentError;
};
export type FromOwner = Greeting | Attached | Reply | Entry | Gap | Aside;
export type ToStarter = Aside | { readonly type: 'ready' } | { readonly type: 'failed'; readonly error: SentError };

export interface SentError extends Failure {
  readonly detail?: string;
  readonly paths?: readonly string[];
}

export function toSentError(error: unknown): SentError {
  return {
    ...describeFailure(error),
    detail: error instanceof AgentProcessError ? error.detail : undefined,
    paths: error instanceof WorkspaceError ? error.paths : undefined,
  };
}

export function fromSentError({ code, message, exitCode, detail, paths }: SentError): Error {
  if (paths) return new WorkspaceError(code as WorkspaceError['code'], message, paths);
  return Object.assign(new CommandError(code as Code, message, exitCode), { detail });
}
