import { join } from 'shlex';
import { entryIdOf, splitVersion } from '../../agents/agent-names.js';
import type { AcpInstallationName } from '../../registry/node.js';

/** Reads `ID[@VERSION]`. An agent's short name stands for its ID in the registry, unless `entries` has it as an ID. */
export function parseAgentName(text: string, entries: readonly { readonly id: string }[] = []): AcpInstallationName {
  const { name, version } = splitVersion(text);
  return { id: entryIdOf(name, entries), version };
}

export function formatAgentName({ id, version }: AcpInstallationName): string {
  return version === undefined ? id : `${id}@${version}`;
}

/** A command line for a person to paste. */
export function agentsCommand(action: string, name: AcpInstallationName): string {
  return join(['acp-host', 'agents', action, formatAgentName(name)]);
}
