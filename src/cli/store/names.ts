import { join } from 'shlex';
import { findKnownAgent } from '../../agents/index.js';
import type { AcpInstallation, AcpInstallationName, AcpInstallationStore } from '../../registry/node.js';

/** Reads `ID[@VERSION]`. A known agent's name stands for its ID in the registry. */
export function parseAgentName(text: string): AcpInstallationName {
  const [id = '', version] = text.split(/(?<=.)@(.*)/s);
  return { id: findKnownAgent(id)?.registryId ?? id, version };
}

export function formatAgentName({ id, version }: AcpInstallationName): string {
  return version === undefined ? id : `${id}@${version}`;
}

/** A command line for a person to paste. */
export function agentsCommand(action: string, name: AcpInstallationName): string {
  return join(['acp-host', 'agents', action, formatAgentName(name)]);
}

/** The installations that match a name, highest version first. */
export async function findInstalled(
  store: AcpInstallationStore,
  { id, version }: AcpInstallationName,
): Promise<AcpInstallation[]> {
  return (await store.list()).filter((found) => found.id === id && (version ?? found.version) === found.version);
}
