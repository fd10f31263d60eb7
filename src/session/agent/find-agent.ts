import { realpath, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { agentOfEntry, entryIdOf, findNamedAgent, splitVersion } from '../../agents/agent-names.js';
import { defineAgent } from '../../agents/define-agent.js';
import type { AgentDefinition } from '../../agents/known-agent.js';
import { knownAgents } from '../../agents/known-agents.js';
import { AcpHostError } from '../../conversation/errors.js';
import type { InstalledProgram } from '../../installations/user-installations.js';
import { isWithin } from '../../sandbox/files/mounts.js';
import { realOf } from '../../sandbox/files/trace-path.js';
import { codeOf, invalidOptions, messageOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { PrivateCopy } from '../../workspace/copy/private-copy.js';
import { assertNotRemote, assertResumable, assertSandboxChosen, type SessionBinding } from '../binding.js';
import {
  type AgentLike,
  type AgentOptions,
  type FindingOptions,
  isNameAndLike,
  type OpenSessionOptions,
} from '../options.js';
import { localPlacement } from '../placements/local.js';
import { ownConnectionPlacement } from '../placements/own-connection.js';
import { environmentFor } from '../placements/variables.js';
import { findInstallation } from './find-installation.js';
import type { FoundAgent } from './found-agent.js';
import { launchSandboxFor } from './sandbox.js';

/** With these, as in a git hook, git or a shell in a private copy would still act on the original. */
const WAYS_TO_THE_ORIGINAL = Object.fromEntries(
  ['GIT_DIR', 'GIT_COMMON_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_OBJECT_DIRECTORY', 'PWD', 'INIT_CWD'].map(
    (name) => [name, undefined],
  ),
);

interface Identified {
  readonly agent: Extract<Exclude<AgentOptions['agent'], AgentDefinition>, { command: string } | { connect: unknown }>;
  /** What the program needs in its environment, unless the caller says otherwise. */
  readonly defaultEnv?: AgentDefinition['defaultEnv'];
  readonly definition: AgentDefinition | undefined;
  readonly installed?: InstalledProgram;
}

/** With `earlier`, the agent must be the one that has that conversation. */
export async function findAgent(
  options: FindingOptions,
  earlier?: SessionBinding,
  copy?: PrivateCopy,
): Promise<FoundAgent> {
  const given = { ...options, cwd: copy?.project ?? options.cwd ?? earlier?.cwd };
  const isRemote = options.via !== undefined || (typeof options.agent === 'object' && 'url' in options.agent);
  if (earlier && !isRemote) assertNotRemote(earlier);
  const found = isRemote
    ? (await import('../remote/find-remote-agent.js')).findRemoteAgent(given, definitionOf)
    : await findLocalAgent(given, copy).catch((error: unknown) => {
        throw withInstallCommand(error, given.agent);
      });
  if (earlier) {
    assertResumable(earlier, found);
    assertSandboxChosen(earlier, options.sandbox);
  }
  return found;
}

async function findLocalAgent(options: FindingOptions, copy: PrivateCopy | undefined): Promise<FoundAgent> {
  const { descendants } = options;
  const { agent, definition, installed, defaultEnv } = await identify(options);
  const cwd = await resolveFolder(options.cwd ?? '.');
  const named = (options.additionalDirectories ?? []).map((folder) => resolve(cwd, folder));
  // A folder of the project is in the copy already, and must not be opened in the original.
  const folders = copy ? named.filter((folder) => !isWithin(cwd, realOf(folder))) : named;
  const realFolders = await Promise.all(folders.map(resolveFolder));
  const additionalDirectories = [...new Set(realFolders)].filter((folder) => folder !== cwd);
  if ('connect' in agent) {
    assertNoProcessOptions(options);
    const name = agent.name ?? definition?.name ?? 'agent';
    return { name, definition, additionalDirectories, placement: ownConnectionPlacement(agent.connect, cwd) };
  }
  const { command, args = [] } = agent;
  const name = agent.name ?? definition?.name ?? basename(command);
  const env = { ...defaultEnv, ...options.env, ...installed?.env, ...(copy && WAYS_TO_THE_ORIGINAL) };
  // The sandbox gets the folders with their links unresolved, since it refuses a link that an agent may have made.
  const started = { name, definition, commandLine: [command, ...args] };
  const sandbox = launchSandboxFor(started, { ...options, additionalDirectories: folders }, installed?.directory);
  const shown = copy && { project: copy.project, path: copy.path, folder: copy.folder, overlays: copy.overlays };
  const placement = await localPlacement({
    ...{ command, args, env, definition, descendants },
    cwd: copy?.path ?? cwd,
    sandbox: shown && typeof sandbox === 'object' ? { ...sandbox, copy: shown } : sandbox,
  });
  const isOwnInstallation = installed && !agent.like;
  const isWrapped = !isOwnInstallation && definition && basename(command) !== basename(definition.command);
  const found = { ...started, placement, copy, additionalDirectories, isWrapped, hold: installed?.hold };
  if (typeof sandbox !== 'object' || definition?.sandbox) return found;
  return { ...found, confined: { words: [name, command, ...args], env: placement.planLaunch().env, sandbox } };
}

async function identify({ agent, env }: AgentOptions): Promise<Identified> {
  if (typeof agent === 'string') return identifyByName(agent, undefined, env);
  if (isNameAndLike(agent)) return identifyByName(agent.name, agent.like, env);
  if (!('asking' in agent))
    return {
      agent: agent as Identified['agent'],
      definition: agent.like === undefined ? undefined : definitionOf(agent.like),
    };
  const definition = definitionOf(agent);
  return { agent: { command: definition.command, args: definition.args }, definition };
}

async function identifyByName(
  text: string,
  like: AgentLike['like'] | undefined,
  env: AgentOptions['env'],
): Promise<Identified> {
  const { name } = splitVersion(text);
  const borrowed = like === undefined ? undefined : definitionOf(like);
  const installation = await findInstallation(text, environmentFor(env).PATH);
  if (!installation) {
    const own = definitionOf(text);
    const defaultEnv = borrowed && own.defaultEnv;
    return { agent: { command: own.command, args: own.args, name }, definition: borrowed ?? own, defaultEnv };
  }
  const { readInstalledProgram } = await import('../../installations/user-installations.js');
  const installed = await readInstalledProgram(installation);
  const agent = { command: installed.executable, args: installed.args, name, like };
  return { agent, definition: borrowed ?? agentOfEntry(installation.id), installed };
}

function withInstallCommand(error: unknown, agent: AgentOptions['agent']): unknown {
  const code = codeOf(error);
  if (typeof agent !== 'string' || (code !== 'agent_not_found' && code !== 'agent_unknown')) return error;
  // An unverified agent's own remedy is that command. Other text could be unsafe to paste into a shell.
  if (findNamedAgent(agent)?.asking.kind === 'unverified' || !/^\w[\w.@+-]*$/.test(agent)) return error;
  const { name, version } = splitVersion(agent);
  const command = `acp-host agents install ${entryIdOf(name, [])}${version ? `@${version}` : ''}`;
  return new AcpHostError(code, `${messageOf(error).replace(/\.?$/, '.')} To install it from the registry: ${command}`);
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
  const named = findNamedAgent(agent);
  if (named) return named;
  const names = knownAgents.map(({ name }) => name).join(', ');
  throw new AcpHostError(
    'agent_unknown',
    `No agent is known as ${quote(agent)}. Choose one of ${names}, or another from "acp-host agents list", or give its command.`,
  );
}

export async function resolveFolder(cwd: string): Promise<string> {
  const facts = await stat(cwd).catch(() => undefined);
  if (facts?.isDirectory()) return realpath(cwd);
  throw new AcpHostError('folder_not_found', `${quote(resolve(cwd))} is not a folder. Create it, or correct the path.`);
}
