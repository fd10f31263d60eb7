import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, type Option } from 'commander';
import { chooseAgent } from '../agent-choice.js';
import { flagsFor, typedFlagsOf } from '../defaults/apply.js';
import { findDefaultFiles } from '../defaults/files.js';
import { pick } from '../defaults/keys.js';
import { resolveDefaults } from '../defaults/resolve.js';
import { usageError } from '../failures.js';
import { listFormatOption, notBlank, parseDuration, wholeNumberFrom } from '../flag-values.js';
import { addPromptFlags, type PromptFlags } from '../input/prompt.js';
import { addSessionFlags, presetOf, type SessionFlags } from '../session-flags.js';
import { verificationOf } from '../verify-flags.js';

const DEFAULT_JOBS = 4;
const MAX_CONTENDERS = 32;

const NEW_CONVERSATION = 'each agent begins a new conversation';
const LOCAL = 'the copies are on this machine';
const YOU_CHOOSE = 'you choose afterwards, with "acp-host workspaces"';
/** The flags of `run` that a comparison cannot honour, and why. */
const REFUSED: Readonly<Record<string, string>> = {
  ...{ session: NEW_CONVERSATION, resume: NEW_CONVERSATION, continue: NEW_CONVERSATION, fork: NEW_CONVERSATION },
  ...{ ssh: LOCAL, url: LOCAL, headerFile: LOCAL, allowInsecureHeaders: LOCAL },
  ...{ apply: YOU_CHOOSE, branch: YOU_CHOOSE, patch: YOU_CHOOSE },
  ask: 'it cannot ask you for several agents at once',
  record: 'a recording holds one agent',
};

/** The flags that choose one contender. */
export interface Entry {
  readonly agent?: string;
  readonly command?: string;
  like?: string;
}

export interface CompareFlags extends PromptFlags {
  readonly format: 'text' | 'json';
  readonly jobs: number;
}

/** Commander keeps each flag's values apart, so the contenders are added to `entries`, in the order of the line. */
export function addCompareFlags(command: Command, entries: Entry[]): Command {
  addPromptFlags(addSessionFlags(command))
    .option('-j, --jobs <count>', 'how many agents run at once', wholeNumberFrom(1), DEFAULT_JOBS)
    .option('--timeout <duration>', "stop an agent's turn after this long, such as 10m (default: never)", parseDuration)
    .addOption(listFormatOption())
    .option('--apply')
    .option('--branch <name>')
    .option('--patch <file>');
  const own: Readonly<Record<string, (option: Option) => unknown>> = {
    agent: (option) => adapt(option, `${option.description}; repeatable`, (agent) => entries.push({ agent })),
    command: (option) => adapt(option, `${option.description}; repeatable`, (command) => entries.push({ command })),
    like: (option) =>
      adapt(option, 'the known agent whose asking mode fits the one before this flag', (like) => {
        const last = entries.at(-1);
        if (!last) throw new InvalidArgumentError('Put it after the --command or --agent that it describes.');
        last.like = like;
      }),
    permissions(option) {
      option.description = 'what to approve (default: deny)';
      option.argChoices = option.argChoices?.filter((choice) => choice !== 'ask');
    },
    verbose(option) {
      option.description = "show the whole of each answer and failed check, and the agents' stderr";
    },
    isolate: (option) => option.hideHelp(),
  };
  for (const option of command.options) {
    if (option.attributeName() in REFUSED) option.hideHelp();
    own[option.attributeName()]?.(option);
  }
  return command;
}

function adapt(option: Option, description: string, note: (value: string) => void): void {
  option.description = description;
  option.argParser((value) => {
    note(notBlank(value));
    return value;
  });
}

/** Each contender's flags, with the defaults that `run` would give that agent. */
export async function resolveContenders(command: Command, entries: readonly Entry[]): Promise<SessionFlags[]> {
  const typed = typedFlagsOf(command);
  for (const option of command.options) {
    const why = REFUSED[option.attributeName()];
    if (why && !option.negate && typed[option.attributeName()])
      throw usageError(`${option.long} does not go with compare: ${why}.`);
  }
  if (typed.isolate === false) throw usageError('--no-isolate does not go with compare: each agent works in a copy.');
  if (typed.permissions === 'ask')
    throw usageError('compare cannot ask you for several agents at once. Choose deny, read-only, edits or all.');
  if (entries.length === 0 || entries.length > MAX_CONTENDERS)
    throw usageError(
      `Name up to ${MAX_CONTENDERS} agents to compare, each with --agent NAME or --command "PROGRAM ARGS".`,
    );

  const shared = pick(typed, (key) => !['agent', 'command', 'like'].includes(key));
  const files = findDefaultFiles(typed);
  const contenders: SessionFlags[] = [];
  for (const entry of entries) {
    const flags = flagsFor<SessionFlags>(command, await resolveDefaults({ ...shared, ...entry }, files));
    contenders.push(checked(flags));
  }
  if (new Set(contenders.map(({ cwd = '.' }) => resolve(cwd))).size > 1)
    throw usageError('Your defaults give these agents different folders. Choose one with --cwd.');
  return contenders;
}

function checked(given: SessionFlags): SessionFlags {
  // A default of `ask` is meant for the commands that can.
  const flags = { ...given, isolate: true, permissions: presetOf(given), ask: false };
  chooseAgent(flags);
  verificationOf(flags);
  const files = [...(flags.instructionsFile ?? []), ...(flags.mcpConfig ?? [])];
  const stream = files.find((file) => /^(-$|\/dev\/|\/proc\/)/.test(file));
  if (stream) throw usageError(`${stream} can be read only once, and each agent needs it. Give a file instead.`);
  return flags;
}
