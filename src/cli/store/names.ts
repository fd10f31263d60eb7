import { join } from 'shlex';
import * as agentNames from '../../agents/agent-names.js';
import type { AcpInstallation, AcpInstallationName, AcpInstallationStore } from '../../registry/node.js';

export { agentNames };

/** Reads `ID[@VERSION]`. An agent's short name stands for its ID in the registry, unless `entries` has it as an ID. */
export function parseAgentName(text: string, entries: readonly { readonly id: string }[] = []): AcpInstallationName {
  const { name, version } = agentNames.splitVersion(text);
  return { id: agentNames.entryIdOf(name, entries), version };
}

export function formatAgentName({ id, version }: AcpInstallationName): string {
  return version === undefined ? id : `${id}@${version}`;
}

/** A command line for a person to paste. */
export function agentsCommand(action: string, name: AcpInstallationName): string {
  return join(['acp-host', 'agents', action, formatAgentName(name)]);
}

/** The installations that match `ID[@VERSION]`, highest version first. */
export async function findInstalled(store: AcpInstallationStore, text: string): Promise<AcpInstallation[]> {
  const installations = await store.list();
  const { id, version } = parseAgentName(text, installations);
  return installations.filter((found) => found.id === id && (version ?? found.version) === found.version);
}
