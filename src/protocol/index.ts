export { type AgentError, parseAgentError, safeParseAgentError } from './agent-error.js';
export {
  type AgentAuthenticationFlow,
  type AgentCapabilities,
  defineAgentCapabilities,
  parseAgentCapabilities,
  safeParseAgentCapabilities,
} from './capabilities.js';
export type {
  AgentConfigurationCatalog,
  AgentConfigurationField,
  AgentConfigurationOption,
  AgentConfigurationSelection,
  AgentConfigurationValue,
  AgentSessionConfiguration,
} from './configuration.js';
export {
  type AgentEvent,
  type AgentEventOutput,
  type AgentEventPayload,
  type AgentEventType,
  type AgentTurnCompletion,
  parseAgentEvent,
  safeParseAgentEvent,
} from './events.js';
export {
  type AgentConfigurationRevisionId,
  type AgentInstanceId,
  type AgentProviderKey,
  type AgentSessionBinding,
  type AgentSessionId,
  type AgentTurnId,
  parseAgentConfigurationRevisionId,
  parseAgentInstanceId,
  parseAgentProviderKey,
  parseAgentSessionBinding,
  parseAgentSessionId,
  parseAgentTurnId,
  safeParseAgentConfigurationRevisionId,
  safeParseAgentInstanceId,
  safeParseAgentProviderKey,
  safeParseAgentSessionBinding,
  safeParseAgentSessionId,
  safeParseAgentTurnId,
} from './ids.js';
export type { AgentImageSource, AgentInputPart } from './input.js';
export type { AgentContent, AgentItem, AgentToolCall, AgentToolItem } from './items.js';
export { type AgentParseResult, AgentProtocolValidationError } from './parse.js';
export {
  type AgentApprovalOption,
  type AgentApprovalRequest,
  type AgentElicitationAnswer,
  type AgentElicitationField,
  type AgentOperationReceipt,
  type AgentRequest,
  type AgentRequestReceipt,
  type AgentRequestResolution,
  parseAgentRequest,
  parseAgentRequestResolution,
  safeParseAgentRequest,
  safeParseAgentRequestResolution,
} from './requests.js';
export type { AgentCommand, AgentEnvironmentInvalidation, AgentEnvironmentSnapshot } from './slash-commands.js';
