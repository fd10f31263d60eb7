import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import envPaths from 'env-paths';
import { chooseAgent } from '../agent-choice.js';
import { flagsFor, typedFlagsOf } from '../defaults/apply.js';
import { findDefaultFiles } from '../defaults/files.js';
import type { Values } from '../defaults/keys.js';
import { resolveDefaults } from '../defaults/resolve.js';
import { usageError } from '../failures.js';
import { parseDuration } from '../flag-values.js';
import { isRemote } from '../remote-flags.js';
import { addSessionFlags, type SessionFlags } from '../session-flags.js';
import { verificationOf } from '../verify-flags.js';

const EDITOR_CHOOSES = 'the editor chooses the conversation';
/** The flags of `chat` that a server cannot honour, and why. */
const REFUSED: Readonly<Record<string, string>> = {
  ...{ session: EDITOR_CHOOSES, resume: EDITOR_CHOOSES, continue: EDITOR_CHOOSES, fork: EDITOR_CHOOSES },
  attach: 'the editor sends the prompts',
  record: 'a recording holds one agent',
};

export interface ServeFlags extends SessionFlags {
  readonly editorMcp?: boolean;
  readonly editorDirs?: boolean;
  readonly idleTimeout?: number;
}

export function addServeFlags(command: Command): Command {
  addSessionFlags(command)
    .option('--editor-mcp', "give the editor's MCP servers even to an agent in the sandbox, a copy or elsewhere")
    .option('--editor-dirs', "the same for the editor's other folders")
    .option(
      '--idle-timeout <duration>',
      'close an idle agent after this long (default: 30m, or 24h with changes)',
      parseDuration,
    )
    .option('--login', 'sign in on this terminal instead; an editor adds this itself');
  for (const option of command.options) {
    const name = option.attributeName();
    if (name in REFUSED) option.hideHelp();
    if (name === 'permissions') option.description = 'what to approve (default: ask in the editor)';
    if (name === 'cwd') option.description = "with --ssh or --url, the folder there (default: the editor's)";
    if (name === 'verbose') option.description = "print the agent's stderr";
  }
  return command;
}

/** The typed flags, and what they come to in each folder. The files of defaults are read anew each time. */
export class ServeSettings {
  readonly typed: Values;
  readonly #command: Command;

  constructor(command: Command) {
    this.#command = command;
    this.typed = typedFlagsOf(command);
    for (const option of command.options) {
      const why = REFUSED[option.attributeName()];
      if (why && this.typed[option.attributeName()]) throw usageError(`${option.long} does not go with serve: ${why}.`);
    }
  }

  async forFolder(cwd: string): Promise<ServeFlags> {
    const typed = { cwd, ...this.typed };
    const flags = flagsFor<ServeFlags>(this.#command, await resolveDefaults(typed, findDefaultFiles(typed)));
    if (this.typed.cwd !== undefined && !isRemote(flags))
      throw usageError('--cwd does not go with serve: the editor names the folder of each session.');
    chooseAgent(flags);
    verificationOf(flags);
    const files = [...(flags.instructionsFile ?? []), ...(flags.mcpConfig ?? []), flags.headerFile ?? ''];
    const stream = files.find((file) => /^(-$|\/dev\/|\/proc\/)/.test(file));
    if (stream) throw usageError(`${stream} can be read only once, and each session needs it. Give a file instead.`);
    return flags;
  }

  /** Before a project is known, the agent starts in an empty folder. Ours may be HOME, or a project that nobody trusts. */
  async withoutProject(): Promise<ServeFlags> {
    const empty = join(envPaths('acp-host', { suffix: '' }).data, 'empty');
    const flags = await this.forFolder(empty);
    if (isRemote(flags)) return this.typed.cwd === undefined ? { ...flags, cwd: '/' } : flags;
    await mkdir(empty, { recursive: true, mode: 0o700 });
    // These may name files of a project. The empty folder has nothing to hide.
    return { ...flags, sandbox: flags.sandbox || flags.hide !== undefined, hide: undefined };
  }

  /** A sign-in runs outside the sandbox, which gets a copy of it afterwards. */
  async forSignIn(): Promise<ServeFlags> {
    const flags = await this.withoutProject();
    return {
      ...flags,
      sandbox: undefined,
      allowRead: undefined,
      allowWrite: undefined,
      allowHost: undefined,
      sandboxHome: undefined,
    };
  }
}
