import type { PermissionPolicy, PermissionPreset, PromptOptions, Session, SessionBinding } from '../session/index.js';
import type { PromptEnding, PromptInfo } from './entries.js';
import type { LogBounds } from './log.js';

export interface LiveOptions {
  /** Opens the session, each time that one is needed. Pass all three on to `openSession`. */
  readonly open: (opening: Opening) => Promise<Session>;
  /** The conversation to go on with. */
  readonly binding?: SessionBinding;
  /** Runs before each prompt is sent, as to store the binding. If it throws, the prompt is not sent. */
  readonly beforePrompt?: (session: Session, prompt: PromptInfo) => unknown;
  /** Asked after each event of a turn. While the promise that it returns is pending, the agent is held back. */
  readonly pace?: () => Promise<void> | undefined;
  /** How much `read` can catch up on. Default: nothing, which suits an owner that only listens. */
  readonly log?: LogBounds;
  /** Default: never. */
  readonly idleTimeoutMs?: number;
  /** Default: an approval waits as long as its turn. */
  readonly approvalTimeoutMs?: number;
  /** Gets the whole error behind a prompt with no result, a lost agent, a failed closing or a listener. It must not throw. */
  readonly onError: (error: unknown) => void;
}

export interface Opening {
  readonly resume: SessionBinding | undefined;
  /** The session's permissions: what the preset does not approve goes to the clients. With none, everything does. */
  readonly permissions: (preset?: PermissionPreset) => PermissionPolicy | 'all';
  readonly signal: AbortSignal;
}

export type LivePromptOptions = Omit<PromptOptions, 'signal' | 'ifBusy'> & Pick<PromptInfo, 'client'>;

export interface LivePrompt {
  readonly id: string;
  /** It never rejects. */
  readonly ended: Promise<PromptEnding>;
}
