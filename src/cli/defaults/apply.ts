import type { Command } from 'commander';
import type { AgentFlags } from '../agent-flags.js';
import { describeFailure, EXIT, usageError } from '../failures.js';
import { isRemote } from '../remote-flags.js';
import { screen } from '../view/screen.js';
import { safeLine } from '../view/style.js';
import { findDefaultFiles } from './files.js';
import { pick, SANDBOX_KEYS, type Values } from './keys.js';
import { FLAG, type Resolved, resolveDefaults } from './resolve.js';

/** Replaces the command's flags with what they come to once the defaults are added. Returns what to call after it has run. */
export async function applyDefaults(command: Command): Promise<() => void> {
  const typed = typedFlagsOf(command);
  try {
    const resolved = await resolveDefaults(typed, findDefaultFiles(typed));
    const flags = flagsFor(command, resolved);
    for (const key of Object.keys({ ...typed, ...flags })) command.setOptionValue(key, Reflect.get(flags, key));
    return () => explainBadUsage(resolved, flags);
  } catch (error) {
    if (command.name() === 'run' && typed.format === 'json')
      (await import('../commands/run.js')).printResultLine({}, describeFailure(error));
    throw error;
  }
}

export function typedFlagsOf(command: Command): Values {
  return pick(command.opts(), (key) => command.getOptionValueSource(key) === 'cli');
}

/** A command gets only the defaults that it has a flag for. */
export function flagsFor<Flags extends AgentFlags>(command: Command, resolved: Resolved): Flags {
  const { values, sources, ownAgents } = resolved;
  const options = command.options.filter(({ negate }) => !negate);
  const builtIn = Object.fromEntries(options.map((option) => [option.attributeName(), option.defaultValue]));
  // The other commands have formats of their own.
  const fits = (key: string): boolean => sources[key] === FLAG || key !== 'format' || command.name() === 'run';
  const taken = pick(values, (key) => key in builtIn && fits(key));
  const sandboxKey = SANDBOX_KEYS.find((key) => key in taken && sources[key] !== FLAG);
  if (sandboxKey && isRemote(taken)) {
    throw usageError(
      `${sources[sandboxKey]} turns the sandbox on, which works only with an agent on this machine. Add --no-sandbox to run without it.`,
    );
  }
  const leavesSandbox = sources.sandbox === FLAG && !values.sandbox;
  const leavesCopy = sources.isolate === FLAG && !values.isolate;
  const mustAsk = sources.ask === FLAG && values.ask;
  const typed = Object.keys(sources).filter((key) => sources[key]?.endsWith(FLAG));
  const derived = { typed, ownAgents, leavesSandbox, leavesCopy, mustAsk, modelFrom: sources.model };
  const flags: Values = { ...builtIn, ...taken, ...derived };
  return flags as unknown as Flags;
}

/** An error names a flag, which puzzles someone who never typed it. */
function explainBadUsage({ values, sources }: Resolved, flags: object): void {
  const keys = Object.keys(values).filter((key) => sources[key] !== FLAG && key in flags);
  if (process.exitCode === EXIT.usage && keys.length > 0)
    screen.note(safeLine(`Defaults were used for: ${keys.join(', ')}. "acp-host config" shows where each is set.`));
}
