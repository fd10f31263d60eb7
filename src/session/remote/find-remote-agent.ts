import { posix } from 'node:path';
import type { AgentDefinition } from '../../agents/known-agent.js';
import { invalidOptions } from '../../support/errors.js';
import type { FoundAgent } from '../agent/found-agent.js';
import type { FindingOptions } from '../options.js';
import { isNameAndLike } from '../options.js';
import { sshDestinationOf } from './over-ssh.js';
import { sshPlacement } from './ssh-placement.js';
import { websocketPlacement } from './websocket-placement.js';
import { wrapperPlacement } from './wrapper-placement.js';

/** Describes an agent on another machine. Neither its program nor its folder is looked for on this one. */
export function findRemoteAgent(
  options: FindingOptions,
  definitionOf: (agent: string | AgentDefinition) => AgentDefinition,
): FoundAgent {
  const { agent, via, env } = options;
  const cwd = checkedFolder(options);
  const folders = (options.additionalDirectories ?? []).map((folder) => posix.resolve(cwd, folder));
  const additionalDirectories = [...new Set(folders)].filter((folder) => folder !== cwd);
  const described = typeof agent === 'string' || 'asking' in agent ? undefined : agent;
  const like = described ? described.like : (agent as string | AgentDefinition);
  const definition = like === undefined ? undefined : definitionOf(like);
  const ownName = typeof agent === 'string' ? agent : (described?.name ?? definition?.name);

  if (described && 'url' in described) {
    if (via || env)
      throw invalidOptions(`${via ? 'via' : 'env'} cannot apply to an agent at a URL, which is already running.`);
    return {
      name: ownName ?? 'agent',
      definition,
      additionalDirectories,
      address: [described.url, described.headers],
      placement: websocketPlacement(described, cwd),
    };
  }
  if (!via || (described && 'connect' in described))
    throw invalidOptions('via cannot apply to an agent on your own connection.');
  if (env === process.env)
    throw invalidOptions("This machine's environment never travels to another. Name each variable in env.");

  const named = isNameAndLike(agent) ? definitionOf(agent.name) : undefined;
  const { command, args = [] } =
    described && 'command' in described ? described : (named ?? (definition as AgentDefinition));
  const variables = Object.entries({ ...definition?.defaultEnv, ...named?.defaultEnv, ...env });
  const program = {
    command,
    args,
    cwd,
    env: Object.fromEntries(variables.filter((entry): entry is [string, string] => entry[1] !== undefined)),
  };
  const destination = sshDestinationOf(via);
  return {
    name: ownName ?? posix.basename(command),
    definition,
    additionalDirectories,
    placement: destination === undefined ? wrapperPlacement(via, program) : sshPlacement(destination, program),
    isWrapped:
      definition && (destination === undefined || posix.basename(command) !== posix.basename(definition.command)),
  };
}

function checkedFolder({ cwd, sandbox, descendants }: FindingOptions): string {
  if (sandbox) throw invalidOptions('sandbox cannot confine an agent on another machine. Confine it there.');
  if (descendants) throw invalidOptions('descendants cannot apply to an agent on another machine.');
  if (cwd?.startsWith('/')) return posix.resolve(cwd);
  throw invalidOptions('An agent on another machine needs cwd: the absolute path of its folder there.');
}
