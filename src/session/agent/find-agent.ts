import { realpath, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { defineAgent } from '../../agents/define-agent.js';
import type { AgentDefinition } from '../../agents/known-agent.js';
import { findKnownAgent, knownAgents } from '../../agents/known-agents.js';
import { AcpHostError } from '../../conversation/errors.js';
import { invalidOptions } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { AgentOptions, OpenSessionOptions } from '../options.js';
import { localPlacement } from '../placements/local.js';
import { ownConnectionPlacement } from '../placements/own-connection.js';
import type { Placement } from '../placements/placement.js';
import { launchSandboxFor } from './sandbox.js';

/** An agent that has been found, and not yet started. */
export interface FoundAgent {
  /** It holds none of the agent's arguments, which can be secret. */
  readonly name: string;
  readonly definition: AgentDefinition | undefined;
  readonly placement: Placement;
  /** The caller's own command starts it, and may not hand on what it is given. */
  readonly isWrapped?: boolean;
}

export async function findAgent(
  options: AgentOptions & Pick<OpenSessionOptions, 'descendants' | 'permissions'>,
): Promise<FoundAgent> {
  const { env, descendants } = options;
  const { agent, definition } = identify(options.agent);
  const cwd = await resolveFolder(options.cwd ?? '.');
  if ('connect' in agent) {
    assertNoProcessOptions(options);
    const name = agent.name ?? definition?.name ?? 'agent';
    return { name, definition, placement: ownConnectionPlacement(agent.connect, cwd) };
  }
  const { command, args = [] } = agent;
  const name = agent.name ?? definition?.name ?? basename(command);
  const sandbox = launchSandboxFor(name, definition, options);
  const placement = await localPlacement({ command, args, cwd, env, definition, descendants, sandbox });
  const isWrapped = definition && basename(command) !== basename(definition.command);
  return { name, definition, placement, isWrapped };
}

type Described = Exclude<AgentOptions['agent'], string | AgentDefinition>;

function identify(agent: AgentOptions['agent']): { agent: Described; definition: AgentDefinition | undefined } {
  if (typeof agent !== 'string' && !('asking' in agent))
    return { agent, definition: agent.like === undefined ? undefined : definitionOf(agent.like) };
  const definition = definitionOf(agent);
  return { agent: { command: definition.command, args: definition.args }, definition };
}

function assertNoProcessOptions({ env, descendants, sandbox }: Partial<OpenSessionOptions>): void {
  if (env)
    throw invalidOptions('env cannot reach an agent on your own connection. Set its variables where you start it.');
  if (descendants)
    throw invalidOptions(
      'descendants cannot apply to an agent on your own connection. Its release() decides what ends.',
    );
  if (sandbox)
    throw invalidOptions('sandbox cannot confine an agent on your own connection. Give its command instead.');
}

function definitionOf(agent: string | AgentDefinition): AgentDefinition {
  // The caller may have copied a definition and changed it, so it is checked again.
  if (typeof agent !== 'string') return defineAgent(agent);
  const known = findKnownAgent(agent);
  if (known) return known;
  const names = knownAgents.map(({ name }) => name).join(', ');
  const message = `No agent is known as ${quote(agent)}. Choose one of ${names}, or give its command.`;
  throw new AcpHostError('agent_unknown', message);
}

async function resolveFolder(cwd: string): Promise<string> {
  const facts = await stat(cwd).catch(() => undefined);
  if (facts?.isDirectory()) return realpath(cwd);
  throw new AcpHostError('folder_not_found', `${quote(resolve(cwd))} is not a folder. Create it, or correct the path.`);
}
