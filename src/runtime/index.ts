export type {
  AgentAuthenticationOutput,
  AgentAuthenticationProgress,
  AgentProviderAccount,
  AgentProviderAdapter,
  AgentProviderAuthentication,
  AgentProviderCreateSessionInput,
  AgentProviderDefinition,
  AgentProviderDriver,
  AgentProviderInstance,
  AgentProviderInstanceSource,
  AgentProviderReadiness,
  AgentProviderResumeSessionInput,
  AgentStoredConversation,
} from './contracts.js';
export { type AgentProviderDriverDefinition, defineAgentProviderDriver } from './driver.js';
export {
  AgentOutcomeUnknownError,
  AgentProviderContractError,
  AgentProviderDelegatedOperationError,
  AgentProviderRegistryError,
  AgentProviderSessionCleanupError,
  isAgentProviderSessionCleanupErrorFor,
} from './errors.js';
export type { AgentHostBinding, AgentHostInvocation, AgentHostTool, AgentHostToolResult } from './host-binding.js';
export { type AgentProviderRegistry, createAgentProviderRegistry } from './registry.js';
export type {
  AgentProviderSession,
  AgentProviderSessionSource,
  AgentProviderTurnExecution,
  AgentProviderTurnInput,
} from './session-contracts.js';
