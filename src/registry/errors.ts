import { AgentProcessError } from '../support/errors.js';

/** Why a catalog, an installation or a launch failed. The list may grow. */
export type AcpRegistryErrorCode =
  | 'registry_catalog_invalid'
  | 'registry_agent_not_found'
  | 'registry_distribution_unavailable'
  | 'registry_plan_invalid'
  | 'registry_url_refused'
  | 'registry_download_failed'
  | 'registry_limit_exceeded'
  | 'registry_checksum_missing'
  | 'registry_checksum_mismatch'
  | 'registry_archive_invalid'
  | 'registry_archive_unsafe'
  | 'registry_executable_missing'
  | 'registry_tool_missing'
  | 'registry_package_failed'
  | 'registry_version_conflict'
  | 'registry_not_installed'
  | 'registry_installation_changed'
  | 'registry_installation_in_use'
  | 'registry_reference_released'
  | 'registry_record_unreadable'
  | 'registry_store_failed';

/** Every failure of the registry. When npm or uv fails, `stderr` has the end of its output. */
export class AcpRegistryError extends AgentProcessError<AcpRegistryErrorCode> {}

export function limitExceeded(what: string, limit: string | number, option?: string): AcpRegistryError {
  return new AcpRegistryError(
    'registry_limit_exceeded',
    `${what}; the limit is ${limit}${option ? ` (${option})` : ''}.`,
  );
}
