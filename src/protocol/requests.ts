import * as z from 'zod';
import type { AgentError } from './agent-error.js';
import { idSchema } from './ids.js';
import { type AgentToolCall, toolCallSchema } from './items.js';
import { parser, safeParser } from './parse.js';

const requestBase = { requestId: idSchema, prompt: z.string(), expiresAt: z.string().optional() };
const labelled = { label: z.string(), description: z.string().optional() };

const approvalOptionSchema = z.lazy(() =>
  z.object({
    optionId: z.string(),
    ...labelled,
    decision: z.enum(['approved', 'denied']),
    persistence: z.enum(['once', 'session', 'workspace']),
    scope: z.object({ kind: z.enum(['exact_action', 'command_pattern', 'domain', 'tool', 'server', 'all_edits']) }),
  }),
);

const approvalSchema = z.lazy(() =>
  z.object({
    requestKind: z.literal('approval'),
    ...requestBase,
    subject: z.object({
      kind: z.enum(['command', 'file_change', 'tool', 'other']),
      title: z.string(),
      description: z.string().optional(),
      itemId: idSchema,
      /** The tool call as it stood when the agent asked, so that a person sees the command or the diff. */
      toolCall: toolCallSchema.optional(),
      /** What the agent said of this call before, and has since replaced. Oldest first. */
      earlier: z.array(toolCallSchema).optional(),
      /** Part of what the agent said of this call was invalid or too much to keep, so nobody knows all that it does. */
      incomplete: z.boolean().optional(),
    }),
    options: z.array(approvalOptionSchema).min(1),
  }),
);

const fieldBase = {
  fieldId: idSchema,
  ...labelled,
  required: z.boolean(),
  sensitivity: z.enum(['ordinary', 'sensitive']),
};
const choices = { options: z.array(z.object({ value: z.string(), ...labelled })), allowOther: z.literal(false) };

const fieldSchema = z.lazy(() =>
  z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('boolean'), ...fieldBase }),
    z.object({ kind: z.literal('single_select'), ...fieldBase, ...choices }),
    z.object({ kind: z.literal('multi_select'), ...fieldBase, ...choices, maxSelections: z.int().nonnegative() }),
  ]),
);

const elicitationSchema = z.object({
  requestKind: z.literal('elicitation'),
  ...requestBase,
  fields: z.array(fieldSchema),
});

export const requestSchema = z.lazy(() => z.discriminatedUnion('requestKind', [approvalSchema, elicitationSchema]));

const answerSchema = z.lazy(() =>
  z.discriminatedUnion('kind', [
    z.strictObject({ fieldId: z.string(), kind: z.literal('boolean'), value: z.boolean() }),
    z.strictObject({ fieldId: z.string(), kind: z.literal('single_select'), value: z.string().optional() }),
    z.strictObject({ fieldId: z.string(), kind: z.literal('multi_select'), values: z.array(z.string()) }),
  ]),
);

const resolutionSchema = z.discriminatedUnion('disposition', [
  z.strictObject({
    requestKind: z.literal('approval'),
    requestId: z.string(),
    disposition: z.literal('selected'),
    optionId: z.string(),
  }),
  z.strictObject({
    requestKind: z.literal('elicitation'),
    requestId: z.string(),
    disposition: z.literal('answered'),
    answers: z.array(answerSchema),
  }),
  z.strictObject({
    requestKind: z.enum(['approval', 'elicitation']),
    requestId: z.string(),
    disposition: z.literal('canceled'),
  }),
]);

/** Something that the agent waits for: an approval, or the answers to a form. */
export type AgentRequest = z.infer<typeof requestSchema>;
/** The agent asks whether it may do one thing. */
export type AgentApprovalRequest = z.infer<typeof approvalSchema>;
/** One way to answer an approval. Its label is the agent's; go by `decision`. */
export type AgentApprovalOption = z.infer<typeof approvalOptionSchema>;
/** One question of a form. */
export type AgentElicitationField = z.infer<typeof fieldSchema>;
/** The answer to one field of a form. */
export type AgentElicitationAnswer = z.infer<typeof answerSchema>;
/** The host's answer to a request. */
export type AgentRequestResolution = z.infer<typeof resolutionSchema>;

/**
 * What became of an answer. Only `rejected` with `requestState: 'pending'` invites another one.
 * `delivered` means that the provider took it, not that the model has read it.
 */
export type AgentRequestReceipt =
  | { readonly status: 'delivered' }
  | { readonly status: 'rejected'; readonly requestState: 'pending' | 'unavailable'; readonly error: AgentError }
  | { readonly status: 'delivery_uncertain'; readonly error: AgentError };

/** What became of an interruption, a change of setting or a canceled sign-in. */
export type AgentOperationReceipt =
  | { readonly status: 'accepted' | 'completed' | 'canceled' }
  | { readonly status: 'failed'; readonly error: AgentError };

export function requestUnavailableReceipt(): AgentRequestReceipt {
  const message = 'The request no longer waits for an answer.';
  return {
    status: 'rejected',
    requestState: 'unavailable',
    error: { category: 'invalid_request', code: 'request_unavailable', message, recovery: { kind: 'none' } },
  };
}

/** Checks a request, or throws `AgentProtocolValidationError`. */
export const parseAgentRequest = parser('request', requestSchema);
// Compiled, because every answer to an approval passes through it.
/** Checks an answer to a request, or throws `AgentProtocolValidationError`. */
export const parseAgentRequestResolution = parser(
  'request resolution',
  z.lazy(() => z.compile(resolutionSchema)),
);
/** Checks a request, and returns the issues instead of throwing. */
export const safeParseAgentRequest = safeParser(requestSchema);
/** Checks an answer to a request, and returns the issues instead of throwing. */
export const safeParseAgentRequestResolution = safeParser(resolutionSchema);

/** An approval that was refused, as a result sums it up. */
export interface Denial {
  readonly title: string;
  readonly toolKind: AgentToolCall['toolKind'];
  /** The title may be the model's own words. These say what the action was, as far as the agent did. */
  readonly command?: string;
  readonly paths?: readonly string[];
  /** Why a preset denied it, unless its kind is the reason. It may quote the agent. */
  readonly reason?: string;
}
