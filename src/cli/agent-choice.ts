import type { Command } from 'commander';
import { join, split } from 'shlex';
import { knownAgents } from '../agents/index.js';
import type { AgentChoice, AgentOptions, SandboxOptions } from '../session/index.js';
import { messageOf } from '../support/errors.js';
import { usageError } from './failures.js';
import { lastAgent } from './flag-values.js';
import { type SandboxFlags, sandboxOf } from './sandbox-flags.js';

/** The agent that the flags name, and the sandbox that they ask for. */
export type ChosenAgent = Omit<AgentOptions, 'sandbox'> & { readonly sandbox?: SandboxOptions };

export interface AgentFlags extends SandboxFlags {
  readonly agent?: string;
  readonly command?: string;
  readonly like?: string;
  readonly cwd?: string;
  readonly cleanEnv?: boolean;
}

export function addAgentFlags(command: Command): Command {
  return command
    .option(
      '-a, --agent <name>',
      `the agent to run: ${knownAgents.map(({ name }) => name).join(', ')}, or any other from "agents list"`,
      lastAgent('--agent'),
    )
    .option(
      '--command <line>',
      'or the command of any ACP agent, split into words with no shell',
      lastAgent('--command'),
    )
    .option('--like <name>', 'the known agent whose asking mode fits this one', lastAgent('--like'))
    .option('--cwd <folder>', 'the folder to work in (default: the current one)')
    .option('--clean-env', "pass only a short list of variables, and the agent's own");
}

/** Runs `use` with the agent that the flags name. `use` must end all of the agent's processes before it returns. */
export async function withAgent<Result>(
  flags: AgentFlags,
  use: (options: ChosenAgent) => Promise<Result>,
): Promise<Result> {
  const agent = chooseAgent(flags);
  const sandbox = sandboxOf(flags);
  const options = {
    cwd: flags.cwd,
    env: flags.cleanEnv || sandbox ? undefined : process.env,
    ...(sandbox && { sandbox }),
  };
  if (typeof agent !== 'string') return use({ ...options, agent });
  // A plain command needs none of the store's code.
  const { withNamedAgent } = await import('./store/installed-agent.js');
  return withNamedAgent({ text: agent, like: flags.like }, options, use);
}

export function assertAgentChosen(flags: AgentFlags): void {
  chooseAgent(flags);
}

/**
 * The flags that choose this agent, for a command that we suggest. `--command` is not repeated: it may hold secrets.
 */
export function repeatAgentFlags({ agent }: AgentFlags): string {
  return agent === undefined ? '--command …' : join(['--agent', agent]);
}

function chooseAgent({ agent, command, like }: AgentFlags): AgentChoice {
  if (agent !== undefined && command !== undefined) throw usageError('Give --agent or --command, not both.');
  if (command !== undefined) return { ...splitCommand(command), like };
  if (agent !== undefined) return agent;
  throw usageError(
    'Choose an agent with --agent NAME or --command "PROGRAM ARGS". "acp-host agents list" shows the names.',
  );
}

function splitCommand(line: string): { command: string; args: string[] } {
  try {
    const [command, ...args] = split(line);
    if (command) return { command, args };
    throw new Error('it is empty');
  } catch (error) {
    throw usageError(`--command cannot be split into words: ${messageOf(error)}.`);
  }
}
