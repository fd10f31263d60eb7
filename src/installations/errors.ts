import type { Code } from '../support/codes.js';
import { AgentProcessError } from '../support/errors.js';

/** Why a catalog, an installation or a launch failed. The list may grow. */
export type AcpRegistryErrorCode = Code<'agentRegistry'>;

/** Every failure of the registry. When npm or uv fails, `stderr` has the end of its output. */
export class AcpRegistryError extends AgentProcessError<AcpRegistryErrorCode> {}

export function limitExceeded(what: string, limit: string | number, option?: string): AcpRegistryError {
  return new AcpRegistryError(
    'registry_limit_exceeded',
    `${what}; the limit is ${limit}${option ? ` (${option})` : ''}.`,
  );
}
