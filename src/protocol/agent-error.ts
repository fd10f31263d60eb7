import * as z from 'zod';
import type { Code } from '../support/codes.js';
import { parser, safeParser } from './parse.js';

export const agentErrorSchema = z.lazy(() =>
  z.object({
    category: z.enum([
      'rate_limited',
      'quota_exhausted',
      'budget_exhausted',
      'execution_limit',
      'context_limit',
      'authentication',
      'permission',
      'invalid_request',
      'overloaded',
      'transport',
      'provider',
      'protocol',
      'internal',
      'unknown',
    ]),
    code: z.string().min(1),
    message: z.string(),
    recovery: z.discriminatedUnion('kind', [
      z.object({ kind: z.enum(['unknown', 'none', 'wait_for_quota']) }),
      z.object({ kind: z.literal('retry'), notBefore: z.string().optional() }),
      z.object({
        kind: z.literal('user_action'),
        action: z.enum(['authenticate', 'review_access', 'change_configuration', 'review_allowance']),
      }),
    ]),
    context: z.object({ operation: z.string(), component: z.string(), status: z.string() }).partial().optional(),
  }),
);

/** A failure as plain data. It holds no text from the agent, so it is safe to store and to show. */
export type AgentError = z.infer<typeof agentErrorSchema>;

/** An `AgentError` that this package makes. A dialect or another provider may have codes of its own. */
export type OwnAgentError = AgentError & { code: Code<'failure'> };

/** Checks an `AgentError`, or throws `AgentProtocolValidationError`. */
export const parseAgentError = parser('agent error', agentErrorSchema);
/** Checks an `AgentError`, and returns the issues instead of throwing. */
export const safeParseAgentError = safeParser(agentErrorSchema);
