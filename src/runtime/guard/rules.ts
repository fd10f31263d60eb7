import type { AgentCapabilities } from '../../protocol/capabilities.js';
import { AgentProviderContractError, type AgentProviderContractErrorCode } from '../errors.js';

/** What one instance is held to. */
export interface Rules {
  readonly capabilities: AgentCapabilities;
  readonly parseEvents: boolean;
}

export function violation(
  rules: Pick<Rules, 'capabilities'>,
  code: AgentProviderContractErrorCode,
  message: string,
): AgentProviderContractError {
  return new AgentProviderContractError(rules.capabilities.providerKey, code, message);
}
