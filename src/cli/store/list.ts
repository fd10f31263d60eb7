import { agentOfEntry, entryIdOf, namedAgents } from '../../agents/agent-names.js';
import { type AgentDefinition, knownAgents } from '../../agents/index.js';
import { type AcpInstallation, openAcpInstallationStore } from '../../registry/node.js';
import { findProgram } from '../../support/find-program.js';
import { screen } from '../view/screen.js';
import { formatTable, jsonLine } from '../view/style.js';
import { agentsCommand, formatAgentName } from './names.js';

interface Row {
  readonly json: object;
  readonly cells: string[];
}

/** Lists the agents. The name in each row can be passed to `--agent`. */
export async function list({ format }: { format: string }): Promise<void> {
  const installations = await (await openAcpInstallationStore()).list();
  const named = await Promise.all(namedAgents().map((agent) => describeAgent(agent, installations)));
  const rows = [...named, ...installations.map(describeInstallation)];
  if (format === 'json') screen.print(rows.map(({ json }) => jsonLine(json)).join(''));
  else screen.print(formatTable([['NAME', 'AGENT', 'STATUS', 'INSTALLED'], ...rows.map(({ cells }) => cells)]));
}

/** The names of the agents on this machine. One that is both on PATH and in the store is named once. */
export async function installedAgentNames(): Promise<string[]> {
  const installations = await (await openAcpInstallationStore()).list();
  const onPath = await Promise.all(
    namedAgents().map(async ({ name, command }) => ((await findProgram(command)) ? [name] : [])),
  );
  return [...new Set([...onPath.flat(), ...installations.map(({ id }) => agentOfEntry(id)?.name ?? id)])];
}

async function describeAgent(agent: AgentDefinition, installations: readonly AcpInstallation[]): Promise<Row> {
  const { name, title, command, install } = agent;
  const executable = (await findProgram(command)) ?? null;
  const id = entryIdOf(name, installations);
  const stored = installations.find((installation) => installation.id === id);
  const status = statusOf(agent);
  const ways = status === 'known' ? `${agentsCommand('install', { id: name })}, or ${install}` : install;
  const places = [executable, stored && `as ${formatAgentName(stored)}`].filter(Boolean);
  return {
    json: { name, title, status, installed: places.length > 0, executable, install },
    cells: [name, title, status, places.join(', and ') || `no; ${ways || `put ${command} on PATH`}`],
  };
}

function describeInstallation(installation: AcpInstallation): Row {
  const { id, version, directory } = installation;
  const name = formatAgentName(installation);
  const agent = agentOfEntry(id);
  const status = statusOf(agent);
  const title = agent && status === 'known' ? agent.title : id;
  return {
    json: { name, title, status, installed: true, id, version, directory },
    cells: [name, title, status, directory],
  };
}

function statusOf(agent: AgentDefinition | undefined): 'known' | 'unverified' {
  return knownAgents.some((known) => known === agent) ? 'known' : 'unverified';
}
