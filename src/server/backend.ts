import type { SessionInfo } from '@agentclientprotocol/sdk';
import type {
  AgentInfo,
  OpenSessionOptions,
  PermissionPreset,
  PromptOptions,
  Session,
  SessionBinding,
} from '../session/index.js';

export type Warn = (message: string) => void;

/** What the server needs of whoever runs it: which agent to start, how, and where its sessions are kept. */
export interface Backend {
  /** Learns what the agent offers, before any folder is known. */
  inspect(signal: AbortSignal): Promise<Inspection>;
  /** Runs a method that the agent carries out itself. */
  signIn(methodId: string, host: OpenSessionOptions['host'], signal: AbortSignal): Promise<void>;
  list(cwd: string, signal: AbortSignal): Promise<SessionInfo[]>;
  plan(request: SessionRequest, warn: Warn): Promise<SessionPlan>;
  /** An agent is closed when it has been idle for this long. Its changes can then no longer be undone. */
  idleTimeoutMs(hasChanges: boolean): number;
  /** Gets errors whole, for a log. */
  onError(error: unknown): void;
}

export interface Inspection {
  /** Absent if the agent did not answer in time, or cannot start without a project. */
  readonly agent?: AgentInfo;
  /** The arguments that make the server's own command sign in on a terminal, if that can help. */
  readonly signInArgs?: readonly string[];
}

export interface SessionRequest {
  readonly sessionId: string;
  readonly cwd: string;
  readonly isNew: boolean;
  /** The client is acp-host, whose user has chosen a policy and expects it to decide. */
  readonly hasOwnPolicy: boolean;
}

export interface SessionPlan {
  readonly options: OpenSessionOptions;
  readonly promptOptions: Pick<PromptOptions, 'verify' | 'verifyRetries'>;
  /** The conversation to go on with. */
  readonly binding: SessionBinding | undefined;
  readonly preset: PermissionPreset | undefined;
  /** Whether the editor's user decides what the preset does not approve. */
  readonly asks: boolean;
  readonly isRemote: boolean;
  /** What a confined agent gets of the editor's offer all the same. */
  readonly lets: { readonly mcpServers: boolean; readonly directories: boolean };
  open(options: OpenSessionOptions): Promise<Session>;
  beforePrompt(session: Session): Promise<void>;
}
