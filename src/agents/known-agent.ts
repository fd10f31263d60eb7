import type { AskingSetting } from '../conversation/settings.js';
import type { AcpDialect, AcpOpenedSession } from '../provider/dialect.js';
import type { SandboxNeeds } from '../sandbox/needs.js';

/** What it takes to run one agent well. */
export interface AgentDefinition {
  /** What a person types, as in `--agent codex`. */
  readonly name: string;
  readonly title: string;
  /** The program to look up on PATH. */
  readonly command: string;
  readonly args: readonly string[];
  /** A command line that installs it, to show to a person. Empty if there is none. */
  readonly install: string;
  /** The environment variables that it reads, by whole name and by prefix. */
  readonly variables: { readonly names: readonly string[]; readonly prefixes: readonly string[] };
  /** Variables that it should get unless the host's or the caller's environment sets them. */
  readonly defaultEnv?: Readonly<Record<string, string>>;
  /**
   * Files and folders in a workspace, or in any folder of it, that configure the agent. An edit to one could grant
   * the agent more, or run a program. Each is one path segment.
   */
  readonly settingsPaths: readonly string[];
  /** False for an agent that breaks when the host offers `fs`. */
  readonly acceptsHostFs: boolean;
  /** What the `usage` in its answer to a prompt covers, if that is known. */
  readonly usageScope?: 'turn' | 'last_model_call' | 'session';
  /** What to tell a person when the agent never connects to the host's MCP server. */
  readonly mcpRemedy?: string;
  /**
   * A sign-in method that needs no person, used when the agent refuses to open a session without a sign-in.
   * With `variables`, it is used only if one of them is set. `env` then gives variables that make it needless.
   */
  readonly unattendedSignIn?: {
    readonly methodId: string;
    readonly variables?: readonly string[];
    env?(env: Readonly<Record<string, string>>): Record<string, string>;
  };
  /** Its state, services and helper programs. Without this it gets an empty HOME, and no host but those listed. */
  readonly sandbox?: SandboxNeeds;
  /** How to add to its system prompt, if it does not advertise ACP's field for that. It must not replace that prompt. */
  readonly instructions?: ContextRoute<string>;
  /** True if a resumed conversation keeps the system prompt that it began with, whatever instructions it is given. */
  readonly keepsFirstInstructions?: boolean;
  /** True if it drops a prompt's images when the prompt also has a file. Files then go as plain text. */
  readonly dropsImagesBesideFiles?: boolean;
  /** How to give it more folders, by their absolute paths, if it does not advertise ACP's field for that. */
  readonly additionalDirectories?: ContextRoute<readonly string[]>;
  readonly dialect: AcpDialect;
  readonly asking: AskingMode | UnverifiedAskingMode;
}

/** An agent that is tested for real, and known by name. */
export interface KnownAgent extends AgentDefinition {
  /** Its ID in the ACP registry. */
  readonly registryId: string;
  readonly asking: AskingMode;
}

/** How to make an agent ask before it edits a file or runs a command that writes. Apply every part. */
export type AskingMode =
  ({ readonly kind: 'asks' } & AskingRules) | { readonly kind: 'never'; readonly reason: string };

/** Nobody has shown that the agent asks. Any rules are applied, and the session warns that its policy may not hold. */
export type UnverifiedAskingMode = { readonly kind: 'unverified' } & AskingRules;

export interface AskingRules {
  /** To select and confirm after every opening, a resume included. */
  readonly settings: readonly AskingSetting[];
  /** To put after the agent's `args`. */
  readonly args?: readonly string[];
  /**
   * Gives variables to set over the agent's environment, where `undefined` removes one.
   * Throws `invalid_options` if the two cannot be joined.
   */
  env?(launch: AskingLaunch): Record<string, string | undefined>;
  /**
   * Tells from the agent's own answers whether the rules from `env` arrived, or returns nothing if it cannot tell.
   * On false, the agent is refused.
   */
  confirm?(opened: AcpOpenedSession): boolean | undefined | Promise<boolean | undefined>;
  /** The oldest version that was seen to follow these rules. An older one is refused. */
  readonly oldestVersion?: string;
  /** What it calls itself over ACP. A program with another name gets a warning, unless `confirm` vouches for it. */
  readonly reportedNames?: readonly string[];
  /** To use as the dialect's `sessionMeta`. */
  readonly sessionMeta?: Readonly<Record<string, unknown>>;
}

/** Gets a value to the agent through its launch. */
export interface ContextRoute<Value> {
  /** All that `apply` uses. Where these cannot reach the agent, the route is not taken. */
  readonly needs: readonly ('arguments' | 'variables' | 'generated files')[];
  /** `args` takes the place of the launch's arguments, and `env` is set over its variables. */
  apply(
    value: Value,
    launch: RouteLaunch,
  ): { readonly args?: readonly string[]; readonly env?: Readonly<Record<string, string>> };
}

/** The launch so far, with the user's own arguments and variables, and the asking rules. */
export interface RouteLaunch extends Pick<AskingLaunch, 'readFile'> {
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly cwd: string;
  /** Makes a private file that lasts as long as the session, and returns its path. */
  writeFile(name: string, content: string): string;
}

/** What the host knows before it starts the agent. */
export interface AskingLaunch {
  /** The environment that the agent would get otherwise. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The workspace. Default: the host's working folder. */
  readonly cwd?: string;
  /** Given for an agent on another machine. Use it in place of this machine's files. */
  readonly readFile?: (path: string) => string | undefined;
  /** False if the policy can never approve a command, so that the agent may as well have no shell. */
  readonly mayApproveCommands: boolean;
  /** Makes a private file that lasts as long as the session, and returns its path. A session always gives this. */
  readonly writeFile?: (name: string, content: string) => string;
}
