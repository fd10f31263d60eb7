import * as z from 'zod';
import { parser, safeParser } from './parse.js';

/** A name that is safe to log and compare: not empty, trimmed, and free of control characters. */
function identifier(maxLength: number): z.ZodString {
  return z
    .string()
    .max(maxLength)
    .regex(/^(?!\s)\P{Cc}+(?<!\s)$/u, 'Expected text that is not empty, padded or broken by control characters');
}

export const idSchema = identifier(256);
export const instanceIdSchema = idSchema.brand('AgentInstanceId');
export const sessionIdSchema = idSchema.brand('AgentSessionId');
export const turnIdSchema = idSchema.brand('AgentTurnId');
export const revisionIdSchema = idSchema.brand('AgentConfigurationRevisionId');
export const providerKeySchema = z
  .string()
  .max(100)
  .regex(/^[a-z0-9]([a-z0-9._-]*[a-z0-9])?$/, 'Expected lowercase letters and digits, with ".", "_" or "-" inside')
  .brand('AgentProviderKey');
export const bindingSchema = z.strictObject({
  conversationId: identifier(512),
  historyAnchor: identifier(512).optional(),
});

/** Names one kind of provider, such as `codex`. */
export type AgentProviderKey = z.infer<typeof providerKeySchema>;
/** Names one configured instance of a provider. */
export type AgentInstanceId = z.infer<typeof instanceIdSchema>;
/** The host's name for a session. */
export type AgentSessionId = z.infer<typeof sessionIdSchema>;
/** The host's name for a turn. */
export type AgentTurnId = z.infer<typeof turnIdSchema>;
/** The host's name for the configuration that it opens a session with. */
export type AgentConfigurationRevisionId = z.infer<typeof revisionIdSchema>;
/** The provider's own reference to a conversation. Store it as it is, to resume later. */
export type AgentSessionBinding = z.infer<typeof bindingSchema>;

/** Checks a provider key, or throws `AgentProtocolValidationError`. */
export const parseAgentProviderKey = parser('provider key', providerKeySchema);
/** Checks an instance ID, or throws `AgentProtocolValidationError`. */
export const parseAgentInstanceId = parser('instance ID', instanceIdSchema);
/** Checks a session ID, or throws `AgentProtocolValidationError`. */
export const parseAgentSessionId = parser('session ID', sessionIdSchema);
/** Checks a turn ID, or throws `AgentProtocolValidationError`. */
export const parseAgentTurnId = parser('turn ID', turnIdSchema);
/** Checks a configuration revision ID, or throws `AgentProtocolValidationError`. */
export const parseAgentConfigurationRevisionId = parser('configuration revision ID', revisionIdSchema);
/** Checks a session binding, or throws `AgentProtocolValidationError`. */
export const parseAgentSessionBinding = parser('session binding', bindingSchema);

/** Checks a provider key, and returns the issues instead of throwing. */
export const safeParseAgentProviderKey = safeParser(providerKeySchema);
/** Checks an instance ID, and returns the issues instead of throwing. */
export const safeParseAgentInstanceId = safeParser(instanceIdSchema);
/** Checks a session ID, and returns the issues instead of throwing. */
export const safeParseAgentSessionId = safeParser(sessionIdSchema);
/** Checks a turn ID, and returns the issues instead of throwing. */
export const safeParseAgentTurnId = safeParser(turnIdSchema);
/** Checks a configuration revision ID, and returns the issues instead of throwing. */
export const safeParseAgentConfigurationRevisionId = safeParser(revisionIdSchema);
/** Checks a session binding, and returns the issues instead of throwing. */
export const safeParseAgentSessionBinding = safeParser(bindingSchema);
