import type { AcpDialect } from '../provider/dialect.js';

/** What it takes to run one agent well. */
export interface KnownAgent {
  /** What a person types, as in `--agent codex`. */
  readonly name: string;
  readonly title: string;
  /** Its ID in the ACP registry. */
  readonly registryId: string;
  /** The program to look up on PATH. */
  readonly command: string;
  readonly args: readonly string[];
  /** A command line that installs it, to show to a person. */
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
  readonly dialect: AcpDialect;
  readonly asking: AskingMode;
}

/** How to make an agent ask before it edits a file or runs a command that writes. Apply every part. */
export type AskingMode =
  | {
      readonly kind: 'asks';
      /** To select and confirm after every opening, a resume included. */
      readonly settings: readonly AskingSetting[];
      /** To put after the agent's `args`. */
      readonly args?: readonly string[];
      /** Gives variables to set over the agent's environment. Throws `invalid_options` if the two cannot be joined. */
      env?(launch: AskingLaunch): Record<string, string>;
      /** To use as the dialect's `sessionMeta`. */
      readonly sessionMeta?: Readonly<Record<string, unknown>>;
    }
  | { readonly kind: 'never'; readonly reason: string };

/** One of the agent's settings, by its own IDs. */
export interface AskingSetting {
  readonly id: string;
  /** The value to select, unless the caller chooses another safe one. */
  readonly value: string;
  /** Every value under which the agent still asks. Any other, a new one included, may undo the asking mode. */
  readonly safeValues: readonly string[];
}

/** What the host knows before it starts the agent. */
export interface AskingLaunch {
  /** The environment that the agent would get otherwise. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** False if the policy can never approve a command, so that the agent may as well have no shell. */
  readonly mayApproveCommands: boolean;
}
