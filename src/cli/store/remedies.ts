import { AcpRegistryError } from '../../registry/index.js';
import type { AcpInstallationName } from '../../registry/node.js';
import { CommandError, EXIT } from '../failures.js';
import { agentsCommand } from './names.js';

/** The library's remedies name options and methods. This turns them into flags and commands. */
export function inCommandTerms(error: unknown, name?: AcpInstallationName): unknown {
  if (!(error instanceof AcpRegistryError)) return error;
  const message = error.message
    .replace(/set allowMissingChecksum\.$/, 'add --allow-missing-checksum.')
    .replace(/set allowInsecureHttp\.$/, 'add --allow-insecure-http.');
  const command = name && commandFor(error, name);
  const exitCode = error.code === 'registry_agent_not_found' ? EXIT.agentNotFound : EXIT.failed;
  return new CommandError(error.code, command ? `${message} Run: ${command}` : message, exitCode);
}

function commandFor({ code }: AcpRegistryError, name: AcpInstallationName): string | undefined {
  if (code === 'registry_installation_in_use') return agentsCommand('release', name);
  if (code === 'registry_installation_changed' || code === 'registry_version_conflict') {
    return `${agentsCommand('remove', name)} && ${agentsCommand('install', name)}`;
  }
  return undefined;
}
