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

/** An agent that has been found, and not yet started. */
export interface FoundAgent {
  /** It holds none of the agent's arguments, which can be secret. */
  readonly name: string;
  readonly definition: AgentDefinition | undefined;
  readonly placement: Placement;
  /** The caller's own command starts it, and may not hand on what it is given. */
  readonly isWrapped?: boolean;
}

export async function findAgent({
  agent,
  cwd: folder = '.',
  env,
  descendants,
}: AgentOptions & Pick<OpenSessionOptions, 'descendants'>): Promise<FoundAgent> {
  if (typeof agent === 'string' || 'asking' in agent) {
    const definition = definitionOf(agent);
    const { name, command, args } = definition;
    const cwd = await resolveFolder(folder);
    return { name, definition, placement: await localPlacement({ command, args, cwd, env, definition, descendants }) };
  }

  const definition = agent.like === undefined ? undefined : definitionOf(agent.like);
  const name = agent.name ?? definition?.name;
  const cwd = await resolveFolder(folder);
  if ('connect' in agent) {
    if (env)
      throw invalidOptions('env cannot reach an agent on your own connection. Set its variables where you start it.');
    if (descendants)
      throw invalidOptions(
        'descendants cannot apply to an agent on your own connection. Its release() decides what ends.',
      );
    return { name: name ?? 'agent', definition, placement: ownConnectionPlacement(agent.connect, cwd) };
  }
  const { command, args = [] } = agent;
  const placement = await localPlacement({ command, args, cwd, env, definition, descendants });
  const isWrapped = definition && basename(command) !== basename(definition.command);
  return { name: name ?? basename(command), definition, placement, isWrapped };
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
