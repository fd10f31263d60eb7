import { entryIdOf, findNamedAgent, splitVersion } from '../../agents/agent-names.js';
import type { AcpInstallation } from '../../installations/layout.js';
import { findProgram } from '../../support/find-program.js';

/**
 * The installation that `NAME[@VERSION]` starts, or nothing if the name is left to PATH. An installation with that
 * very ID comes first, then the agent's program on PATH, and then the agent's entry under its other name.
 */
export async function findInstallation(
  text: string,
  searchPath: string | undefined,
): Promise<AcpInstallation | undefined> {
  const agent = findNamedAgent(text);
  const isOnPath = agent !== undefined && (await findProgram(agent.command, searchPath)) !== undefined;
  const { userInstallations } = await import('../../installations/user-installations.js');
  const installations = await userInstallations().list();
  const { name, version } = splitVersion(text);
  const id = entryIdOf(name, installations);
  if (isOnPath && id !== name) return undefined;
  return installations.find((found) => found.id === id && (version ?? found.version) === found.version);
}
