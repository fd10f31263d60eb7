import * as z from 'zod';
import { agentErrorSchema } from './agent-error.js';
import { type AgentSessionId, type AgentTurnId, idSchema, sessionIdSchema, turnIdSchema } from './ids.js';
import { itemSchema } from './items.js';
import { type AgentParseResult, parser, safeParser } from './parse.js';
import { requestSchema } from './requests.js';

export const AGENT_PROTOCOL_VERSION = 10;

export const USAGE_COUNTERS = [
  'inputTokens',
  'outputTokens',
  'thoughtTokens',
  'cachedReadTokens',
  'cachedWriteTokens',
  'totalTokens',
] as const;

/** A function, because making a schema takes time, and most hosts never check an event. */
const payloadSchemas = () => ({
  'turn.started': z.object({ message: z.string().optional() }),
  'turn.state_changed': z.discriminatedUnion('state', [
    z.object({ state: z.literal('running') }),
    z.object({ state: z.literal('waiting_for_request'), requestId: idSchema }),
  ]),
  'turn.completed': z
    .object({
      outcome: z.enum(['completed', 'failed', 'canceled', 'expired']),
      /** The agent's stop reason, such as `end_turn`, `max_tokens` or `refusal`. */
      reason: z.string().optional(),
      error: agentErrorSchema.optional(),
      /** The agent's own reason for a failure or a refusal: untrusted, and with the secrets that it was given masked. */
      detail: z.string().optional(),
      /** The host asked to stop. The outcome still tells what the agent did. */
      cancelRequested: z.boolean().optional(),
      /** As the agent reported it: a missing counter is not zero. */
      usage: z.partialRecord(z.enum(USAGE_COUNTERS), z.number()).optional(),
    })
    .refine(({ outcome, error }) => (outcome === 'failed') === (error !== undefined), 'Only a failure has an error'),
  'turn.plan.updated': z.object({
    explanation: z.string().optional(),
    steps: z.array(
      z.object({
        stepId: idSchema,
        text: z.string(),
        status: z.enum(['pending', 'in_progress', 'completed', 'canceled']),
        priority: z.enum(['low', 'medium', 'high']).optional(),
      }),
    ),
  }),
  'item.started': itemSchema,
  'item.updated': itemSchema,
  'item.completed': itemSchema,
  'content.delta': z.object({
    itemId: idSchema,
    streamKind: z.enum([
      'assistant_text',
      'reasoning_text',
      'reasoning_summary',
      'plan_text',
      'command_output',
      'file_change_output',
      'unknown',
    ]),
    delta: z.string().min(1),
    /** Set if a sub-agent says this: the tool call that started it. */
    parentItemId: idSchema.optional(),
  }),
  'request.opened': z.object({ request: requestSchema }),
  /** How the host answered an approval. A session adds it to its events; a provider never sends it. */
  'request.resolved': z.object({
    requestId: idSchema,
    decision: z.enum(['approved', 'denied']),
    /** Absent if the agent offered no way to say no, and the request was canceled instead. */
    optionId: z.string().optional(),
  }),
  'request.unavailable': z.object({
    requestId: idSchema,
    reason: z.enum(['withdrawn', 'interrupted', 'turn_ended', 'expired']),
  }),
  'usage.observed': z.object({
    usedTokens: z.number(),
    maxTokens: z.number(),
    cost: z.object({ amount: z.number(), currency: z.string() }).optional(),
  }),
  /** It belongs to no turn, so only a session's subscribers get it. Null means that there is no title now. */
  'session.title_changed': z.object({ title: z.string().nullable() }),
  'runtime.warning': z.object({ code: z.string().min(1), message: z.string() }),
});
type PayloadSchemas = ReturnType<typeof payloadSchemas>;

/** More types may be added: ignore those that you do not know. */
export type AgentEventType = keyof PayloadSchemas;
/** The payload of one type of event. */
export type AgentEventPayload<Type extends AgentEventType> = z.infer<PayloadSchemas[Type]>;
export type AgentStreamKind = AgentEventPayload<'content.delta'>['streamKind'];
/** How a turn ended, as the agent confirmed it. */
export type AgentTurnCompletion = AgentEventPayload<'turn.completed'>;

/** One thing that happened in a session. Narrow it by `type`. */
export type AgentEvent<Type extends AgentEventType = AgentEventType> = {
  [Each in Type]: {
    readonly protocolVersion: typeof AGENT_PROTOCOL_VERSION;
    readonly type: Each;
    readonly sessionId: AgentSessionId;
    /** Absent for activity between turns. */
    readonly turnId?: AgentTurnId;
    readonly occurredAt: string;
    readonly payload: AgentEventPayload<Each>;
  };
}[Type];

/** What a turn's iterator yields. */
export interface AgentEventOutput {
  readonly kind: 'event';
  readonly event: AgentEvent;
}

export interface EventScope {
  readonly sessionId: AgentSessionId;
  readonly turnId?: AgentTurnId;
}

/** Whether the event is a piece of the answer. What a sub-agent says is not. */
export function isAnswerText(
  event: AgentEvent,
): event is AgentEvent<'content.delta'> & { payload: { streamKind: 'assistant_text' } } {
  return event.type === 'content.delta' && event.payload.streamKind === 'assistant_text' && !event.payload.parentItemId;
}

export function createEventOutput<Type extends AgentEventType>(
  { sessionId, turnId }: EventScope,
  type: Type,
  payload: AgentEventPayload<Type>,
): AgentEventOutput {
  const event = { protocolVersion: AGENT_PROTOCOL_VERSION, type, sessionId, turnId, occurredAt: timestamp(), payload };
  return { kind: 'event', event: event as AgentEvent };
}

let stampedAtMs = Number.NaN;
let stamp = '';

/** Formatting a date costs as much as parsing a frame, so the events of one millisecond share the text. */
export function timestamp(): string {
  const nowMs = Date.now();
  if (nowMs !== stampedAtMs) stamp = new Date(nowMs).toISOString();
  stampedAtMs = nowMs;
  return stamp;
}

const eventSchema = z.lazy(() => {
  const envelope = {
    protocolVersion: z.literal(AGENT_PROTOCOL_VERSION),
    sessionId: sessionIdSchema,
    turnId: turnIdSchema.optional(),
    occurredAt: z.iso.datetime({ offset: true }),
  };
  const variants = Object.entries(payloadSchemas()).map(([type, payload]) =>
    z.object({ ...envelope, type: z.literal(type), payload }),
  );
  return z.discriminatedUnion('type', variants as [(typeof variants)[number]]);
}) as z.ZodType as z.ZodType<AgentEvent>;

/** Checks an event, or throws `AgentProtocolValidationError`. */
export const parseAgentEvent: (value: unknown) => AgentEvent = parser('event', eventSchema);
/** Checks an event, and returns the issues instead of throwing. */
export const safeParseAgentEvent: (value: unknown) => AgentParseResult<AgentEvent> = safeParser(eventSchema);
