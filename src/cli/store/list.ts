import { findKnownAgent, knownAgents } from '../../agents/index.js';
import { type AcpInstallation, openAcpInstallationStore } from '../../registry/node.js';
import { findProgram } from '../../support/find-program.js';
import { screen } from '../view/screen.js';
import { formatTable, jsonLine } from '../view/style.js';
import { agentsCommand, formatAgentName } from './names.js';

/** Lists the agents. The name in each row can be passed to `--agent`. */
export async function list({ format }: { format: string }): Promise<void> {
  const installations = await (await openAcpInstallationStore()).list();
  const known = await Promise.all(
    knownAgents.map(async ({ name, title, command, install, registryId }) => {
      const executable = (await findProgram(command)) ?? null;
      const stored = executable === null ? installations.find(({ id }) => id === registryId) : undefined;
      const absent = `no; ${agentsCommand('install', { id: name })}, or ${install}`;
      return {
        json: { name, title, installed: executable !== null || stored !== undefined, executable, install },
        cells: [name, title, executable ?? (stored ? `as ${formatAgentName(stored)}` : absent)],
      };
    }),
  );
  const rows = [...known, ...installations.map(toRow)];
  if (format === 'json') screen.print(rows.map(({ json }) => jsonLine(json)).join(''));
  else screen.print(formatTable([['NAME', 'AGENT', 'INSTALLED'], ...rows.map(({ cells }) => cells)]));
}

function toRow(installation: AcpInstallation): { json: object; cells: string[] } {
  const { id, version, directory } = installation;
  const name = formatAgentName(installation);
  const title = findKnownAgent(id)?.title ?? id;
  return { json: { name, title, installed: true, id, version, directory }, cells: [name, title, directory] };
}
