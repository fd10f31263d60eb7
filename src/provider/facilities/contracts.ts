import type { ElicitationSchema } from '@agentclientprotocol/sdk';
import type { AgentAuthenticationFlow } from '../../protocol/capabilities.js';
import type { AgentInstanceId, AgentSessionId } from '../../protocol/ids.js';
import type { ExitStatus } from '../../support/errors.js';

export type Awaitable<T> = T | PromiseLike<T>;

/**
 * What the host lets the agent ask for. Each is advertised only if given. A path or a command is a request, not a
 * permission: check it. Honour each `signal`.
 */
export interface AcpHostFacilities {
  /** Shows a form that does not fit a canonical request, or that comes outside a turn. */
  form?(request: AcpFormRequest): Awaitable<AcpFormAnswer>;
  /** Asks for consent to open a URL. Show the whole URL, and do not fetch it. */
  url?(request: AcpUrlRequest): Awaitable<AcpUrlLease>;
  /** Throw an error whose `code` is `ENOENT` for a missing file. */
  readTextFile?(request: AcpReadTextFileRequest): Awaitable<string>;
  writeTextFile?(request: AcpWriteTextFileRequest): Awaitable<void>;
  createTerminal?(request: AcpCreateTerminalRequest): Awaitable<AcpTerminalLease>;
  /** Runs the agent's own command in an interactive terminal, with these arguments and variables added. */
  authenticateInTerminal?(request: AcpTerminalLoginRequest): Awaitable<AcpTerminalLoginLease>;
}

export interface AcpSessionContext {
  readonly instanceId: AgentInstanceId;
  readonly sessionId: AgentSessionId;
  readonly workingDirectory: string;
  readonly signal: AbortSignal;
}

export type AcpInteractionScope =
  | { readonly kind: 'session'; readonly sessionId: AgentSessionId; readonly workingDirectory: string }
  | { readonly kind: 'authentication'; readonly attemptId: string; readonly flow: AgentAuthenticationFlow };

export interface AcpInteractionContext {
  readonly instanceId: AgentInstanceId;
  readonly scope: AcpInteractionScope;
  /** Aborts when the turn, the control request or the sign-in ends. */
  readonly signal: AbortSignal;
}

/** The agent asks the host to show a form. */
export interface AcpFormRequest extends AcpInteractionContext {
  readonly message: string;
  readonly requestedSchema: ElicitationSchema;
}

export type AcpFormContent = Record<string, string | number | boolean | string[]>;

/** The person's answer to a form. Its content is checked against the form's schema. */
export type AcpFormAnswer =
  { readonly action: 'accept'; readonly content?: AcpFormContent } | { readonly action: 'decline' | 'cancel' };

/** The agent asks that the person visit a URL. */
export interface AcpUrlRequest extends AcpInteractionContext {
  readonly message: string;
  readonly url: string;
  readonly elicitationId: string;
}

/** Something that the host lends. `release` may be called more than once, and again after it has failed. */
export interface AcpLease {
  release(): Awaitable<unknown>;
}

/** A URL that is being shown to the person. */
export interface AcpUrlLease extends AcpLease {
  /** The person's choice. Showing the URL is not acceptance. */
  readonly decision: Promise<'accept' | 'decline' | 'cancel'>;
  /** Called if the agent reports that an accepted interaction has finished. */
  complete?(): Awaitable<unknown>;
}

interface FileRequest extends AcpSessionContext {
  readonly path: string;
  /** Set in a sandbox, whose rules allow `path`. Its links have been resolved, so follow none: the agent may add one. */
  readonly sandboxed?: true;
  /** The workspace's other folders, if it has any. */
  readonly additionalDirectories?: readonly string[];
}

/** The agent asks the host for a file's text. `path` is absolute, and may lead anywhere. */
export interface AcpReadTextFileRequest extends FileRequest {
  /** Refuse more than this before you allocate it. A longer result is an error, never cut short. */
  readonly maxBytes: number;
  /** The first line to read, from 1. */
  readonly line?: number;
  readonly limit?: number;
}

/** The agent asks the host to replace a file. `path` is absolute, and may lead anywhere. */
export interface AcpWriteTextFileRequest extends FileRequest {
  readonly content: string;
}

/** The agent asks the host to run a command. */
export interface AcpCreateTerminalRequest extends AcpSessionContext {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd?: string;
  /** Keep at most this much output, dropping from the start. */
  readonly outputByteLimit: number;
}

export type AcpExitStatus = { readonly [Key in keyof ExitStatus]?: ExitStatus[Key] | null };

export interface AcpTerminalOutput {
  readonly output: string;
  readonly truncated: boolean;
  readonly exitStatus?: AcpExitStatus;
}

/** A running command. `release` must end it. */
export interface AcpTerminalLease extends AcpLease {
  output(signal: AbortSignal): Awaitable<AcpTerminalOutput>;
  waitForExit(signal: AbortSignal): Awaitable<AcpExitStatus>;
  kill(signal: AbortSignal): Awaitable<unknown>;
}

/** What to add to the agent's own command, to sign in. */
export interface AcpTerminalLoginRequest extends AcpInteractionContext {
  readonly methodId: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

/** A running sign-in, which succeeds with exit code 0. `release` must end it. */
export interface AcpTerminalLoginLease extends AcpLease {
  readonly exited: Promise<AcpExitStatus>;
}
