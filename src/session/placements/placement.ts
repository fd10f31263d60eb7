import { join } from 'node:path';
import type { OwnedLease } from '../../provider/connection/lease.js';
import type { AcpProviderDriverOptions } from '../../provider/options.js';
import type { AgentProviderDriver } from '../../runtime/contracts.js';
import type { ShownCopy } from '../../sandbox/options.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import type { Warn } from '../../support/codes.js';
import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';

/** What a feature may need to get to the agent. */
export type Need =
  'arguments' | 'variables' | 'generated files' | 'loopback ports' | 'local paths' | 'a terminal' | 'commands';

export type DriverOptions = Omit<AcpProviderDriverOptions, 'createConnection'>;

/** Where an agent runs. A placement opens the connection, and knows nothing of the features that use it. */
export interface Placement {
  /** Completes "The agent runs …" in a message. */
  readonly where: string;
  readonly carries: readonly Need[];
  /** Whether the operating system keeps the agent within bounds, whatever it asks or does not ask. */
  readonly confines?: boolean;
  /** The folders that its sandbox lets the agent write, besides `cwd`. */
  readonly writable?: readonly string[];
  /** Names the other machine, with no secret. Absent for this one. */
  readonly location?: string;
  /** The working folder, as the agent names it. */
  readonly cwd: string;
  /** The private copy that its sandbox shows at `cwd`. */
  readonly shownCopy?: ShownCopy;
  /** Empty if the placement starts no program. */
  readonly executable: string;
  /** A fresh launch, for features to add to. Nothing is started or written yet. */
  planLaunch(): Launch;
  createDriver(launch: Launch, options: DriverOptions): AgentProviderDriver;
  /** For a placement that carries commands: starts a program where the agent runs, with its variables and its bounds. */
  startCommand?(executable: string, args: readonly string[], context: CommandContext): Promise<OwnedLease>;
  /** For a placement that carries a terminal: the local program that runs this launch in ours. */
  planTerminal?(launch: Pick<Launch, 'args' | 'env'>): Promise<LocalProgram>;
}

export interface CommandContext {
  readonly signal: AbortSignal;
  readonly warn: Warn;
}

export interface LocalProgram {
  readonly executable: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
}

/** How one agent process is to be started. */
export interface Launch {
  args: readonly string[];
  env: Readonly<Record<string, string>>;
  /** Variables that it must not inherit from another machine's own environment. */
  unset?: readonly string[];
  /** A sign-in may start the user's browser, which must not end with the agent. */
  isSignIn?: boolean;
  /** Gets the agent's sandbox, in order to check it after each turn. */
  onSandbox?(sandbox: Sandbox): void;
  /** Where the agent will find `files`. */
  readonly fileFolder: string;
  /** By name. They exist for as long as the agent runs. */
  readonly files: Map<string, string>;
}

/** Returns the path at which the agent will find the file. */
export function addFile({ files, fileFolder }: Launch, name: string, content: string): string {
  if (!/^\w[\w.-]*$/.test(name)) throw invalidOptions(`writeFile takes a plain file name, not ${quote(name)}.`);
  files.set(name, content);
  return join(fileFolder, name);
}

/** Says what stands in a feature's way, or nothing if the placement has all that it needs. */
export function findUnmetNeed({ where, carries }: Placement, needed: readonly Need[]): string | undefined {
  const missing = needed.filter((need) => !carries.includes(need));
  return missing.length > 0 ? `it runs ${where}, which cannot carry ${missing.join(' or ')}` : undefined;
}

/** Refuses a feature whose needs the placement lacks. */
export function assertCarries(placement: Placement, need: Need, feature: string): void {
  const obstacle = findUnmetNeed(placement, [need]);
  if (obstacle) throw invalidOptions(`${feature} cannot be used with this agent: ${obstacle}.`);
}

/** This machine's settings files are not those of an agent elsewhere, so a step that plans its launch finds none. */
export function settingsReaderFor(placement: Placement, onUnread?: () => void): (() => undefined) | undefined {
  return placement.carries.includes('local paths') ? undefined : () => void onUnread?.();
}
