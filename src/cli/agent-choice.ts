import type { Command } from 'commander';
import { join, split } from 'shlex';
import { isSameAgent, splitVersion } from '../agents/agent-names.js';
import { findKnownAgent, knownAgents } from '../agents/index.js';
import type { AgentOptions } from '../session/index.js';
import { messageOf } from '../support/errors.js';
import type { AgentFlags, ChosenAgent, OwnAgent } from './agent-flags.js';
import { usageError } from './failures.js';
import { collect, lastAgent } from './flag-values.js';
import { readNamedVariables, repeatNamedVariables } from './named-variables.js';
import { addRemoteFlags, assertRemoteFlags, isRemote, repeatPlaceFlags } from './remote-flags.js';
import { sandboxOf } from './sandbox-flags.js';

export function addAgentFlags(command: Command): Command {
  command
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
    .option('--clean-env', "pass only a short list of variables, and the agent's own")
    .option(
      '--env <name[=value]>',
      'one more variable for the agent, by default with its value here; repeatable',
      collect,
    );
  return addRemoteFlags(command);
}

/** The library's options for the agent that the flags name. The library finds it. */
export async function agentOptionsOf(flags: AgentFlags): Promise<ChosenAgent> {
  const agent = chooseAgent(flags);
  const own = ownAgentOf(flags);
  const named = readNamedVariables(own?.env ? [...own.env, ...(flags.env ?? [])] : flags.env);
  const like = flags.like ?? own?.like;
  if (isRemote(flags)) {
    const { describeRemoteAgent } = await import('./remote-agent.js');
    return describeRemoteAgent(agent, named, { ...flags, like });
  }
  const sandbox = sandboxOf(flags);
  return {
    agent,
    cwd: flags.cwd,
    env: flags.cleanEnv || sandbox ? named : { ...process.env, ...named },
    ...(sandbox && { sandbox }),
  };
}

/**
 * The flags that choose this agent, for a command that we suggest. What may hold a secret is left out, such as `--command`.
 */
export function repeatAgentFlags(flags: AgentFlags): string {
  const { agent, command, like, url, headerFile } = flags;
  const valued = { '--agent': agent, '--like': url && like, '--header-file': headerFile };
  return [
    ...(command === undefined ? [] : ['--command …']),
    ...repeatPlaceFlags(flags),
    ...Object.entries(valued).flatMap(([flag, value]) => (value ? join([flag, value]) : [])),
    ...(flags.allowInsecureHeaders ? ['--allow-insecure-headers'] : []),
    ...repeatNamedVariables(flags.env),
  ].join(' ');
}

/** The sandbox carries in the sign-in of a known agent only, so for any other `login` cannot help. */
export function canLoginHelp(flags: AgentFlags): boolean {
  const name = flags.like ?? ownAgentOf(flags)?.like ?? flags.agent ?? '';
  return !sandboxOf(flags) || findKnownAgent(splitVersion(name).name) !== undefined;
}

/** The values that `--env` and `--header-file` gave. */
export function secretsOf(flags: AgentFlags, { agent }: ChosenAgent): string[] {
  const headers = typeof agent === 'object' && 'url' in agent ? agent.headers : undefined;
  const variables = [ownAgentOf(flags)?.env, flags.env].map((given) => readNamedVariables(given));
  return [headers, ...variables].flatMap((values) => Object.values(values ?? {}));
}

/** Throws a usage error unless the flags name exactly one agent. */
export function chooseAgent(flags: AgentFlags): AgentOptions['agent'] {
  const { agent, command, like, url } = flags;
  assertRemoteFlags(flags);
  if (url !== undefined) return { url, like };
  if (agent !== undefined && command !== undefined) throw usageError('Give --agent or --command, not both.');
  if (command !== undefined) return { ...splitCommand(command), like };
  const own = ownAgentOf(flags);
  if (own?.command !== undefined) return { ...splitCommand(own.command), like: like ?? own.like, name: agent };
  const borrowed = like ?? own?.like;
  if (agent === undefined)
    throw usageError(
      'Choose an agent with --agent NAME or --command "PROGRAM ARGS". "acp-host agents list" shows the names.',
    );
  if (borrowed === undefined) return agent;
  if (!findKnownAgent(agent)) return { name: agent, like: borrowed };
  throw usageError(
    `${agent} is a known agent. --like goes with --command, --url, or an installed or unverified agent.`,
  );
}

function ownAgentOf({ agent, ownAgents }: AgentFlags): OwnAgent | undefined {
  if (agent === undefined) return undefined;
  return [...(ownAgents ?? [])].find(([name]) => isSameAgent(name, agent))?.[1];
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
