import type { PermissionPreset, PromptOptions, Session, Turn } from '../session/index.js';

/** What `run` and `chat` use of a session. One that is open here has it all, and so has one in the background. */
export interface CommandSession
  extends Pick<
    Session,
    'binding' | 'agent' | 'workspace' | 'transcript' | 'listSettings' | 'listCommands' | 'configure' | 'watchActivity'
  > {
  prompt(text: string, options?: PromptOptions): Turn & { readonly onItsWay?: Promise<unknown> };
  readonly spent?: Session['spent'];
  /** Set if another process keeps the session, which then outlives this command. */
  readonly owner?: OwnerView;
}

export interface OwnerView {
  readonly name: string;
  readonly permissions: PermissionPreset | 'ask';
  readonly allowCommands?: readonly string[];
  /** For a chat: the next turn that another client began, and that has not been shown. */
  takeTurnOfOthers(): TurnOfOthers | undefined;
  turnOfOthersBegins(): Promise<void>;
}

export interface TurnOfOthers {
  readonly text: string;
  readonly turn: Turn;
}
