import { realpath, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import type { KnownAgent } from '../agents/known-agent.js';
import { findKnownAgent, knownAgents } from '../agents/known-agents.js';
import { parseAgentInstanceId, parseAgentProviderKey } from '../protocol/ids.js';
import { createNodeAcpProviderDriver, type NodeAcpProviderDriverOptions } from '../provider/node.js';
import type { AgentProviderInstance } from '../runtime/contracts.js';
import { findProgram } from '../support/find-program.js';
import { quote } from '../support/text.js';
import { environmentFor } from './environment.js';
import { AcpHostError } from './errors.js';
import type { AgentChoice, AgentOptions } from './options.js';

const MIB = 2 ** 20;
const MAX_ID_LENGTH = 64;
/** The provider's defaults are too small for a screenshot or a long diff. */
const ROOMY_LIMITS = { maxImageBytes: 10 * MIB, maxTotalImageBytes: 20 * MIB, maxTurnBytes: 32 * MIB };

/** An agent that has been found, and not yet started. */
export interface Launch {
  readonly name: string;
  readonly known: KnownAgent | undefined;
  readonly executable: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
}

export async function resolveLaunch({ agent, cwd = '.', env: overrides }: AgentOptions): Promise<Launch> {
  const { name, known, command, args } = describeAgent(agent);
  const folder = await resolveFolder(cwd);
  const env = environmentFor(overrides, known);
  const found = await findProgram(command, env.PATH);
  if (found) return { name, known, executable: resolve(found), args, cwd: folder, env };

  const problem = command.includes('/') ? 'is not an executable file' : 'is not on PATH';
  const remedy = known ? `Install it: ${known.install}` : 'Install the agent, or correct the command.';
  throw new AcpHostError('agent_not_found', `${quote(command)} ${problem}. ${remedy}`);
}

/** An agent's name holds none of its arguments, which can be secret. */
function describeAgent(agent: AgentChoice): Pick<Launch, 'name' | 'known' | 'args'> & { command: string } {
  if (typeof agent === 'string') {
    const known = requireKnown(agent);
    return { name: known.name, known, command: known.command, args: known.args };
  }
  const known = agent.like === undefined ? undefined : requireKnown(agent.like);
  return {
    name: agent.name ?? known?.name ?? basename(agent.command),
    known,
    command: agent.command,
    args: agent.args ?? [],
  };
}

export function startAgent(
  { name, known, executable, args, cwd, env }: Launch,
  { signal, onDiagnostic, limits }: AgentOptions,
  driverOptions: Partial<NodeAcpProviderDriverOptions>,
): Promise<AgentProviderInstance> {
  const providerKey = parseAgentProviderKey(known?.name ?? 'acp');
  const driver = createNodeAcpProviderDriver({
    providerKey,
    launch: { executable, args, cwd, env },
    configuration: 'selectable',
    parsing: 'lenient',
    forms: 'host',
    dialect: known?.dialect,
    onDiagnostic,
    ...driverOptions,
    limits: { ...ROOMY_LIMITS, ...limits, ...driverOptions.limits },
  });
  // A form or a URL tells the person who asks by this ID.
  const instanceId = parseAgentInstanceId(name.replace(/[^\w.@-]/g, '_').slice(0, MAX_ID_LENGTH));
  return driver.materialize({ providerKey, instanceId, driverConfiguration: {} }, { signal });
}

function requireKnown(name: string): KnownAgent {
  const known = findKnownAgent(name);
  if (known) return known;
  const names = knownAgents.map((agent) => agent.name).join(', ');
  throw new AcpHostError(
    'agent_unknown',
    `No agent is known as ${quote(name)}. Choose one of ${names}, or give its command.`,
  );
}

async function resolveFolder(cwd: string): Promise<string> {
  const facts = await stat(cwd).catch(() => undefined);
  if (facts?.isDirectory()) return realpath(cwd);
  throw new AcpHostError('folder_not_found', `${quote(resolve(cwd))} is not a folder. Create it, or correct the path.`);
}
