import {
  type Attributes,
  type Context,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type { AgentEvent, AgentTurnCompletion } from '../../protocol/events.js';
import { type AgentToolItem, isFinalStatus } from '../../protocol/items.js';
import type { AgentRequest } from '../../protocol/requests.js';
import { AgentOutcomeUnknownError } from '../../runtime/errors.js';
import { codeOf } from '../../support/errors.js';
import { shorten } from '../../support/text.js';
import { AnswerText } from '../answer-text.js';

const MAX_CONTENT_LENGTH = 64 * 2 ** 10;
const MAX_NAME_LENGTH = 128;
/** The conventions' names for who makes the model. Other agents work with many, and do not say which. */
const PROVIDERS = new Map<string | undefined, string>([
  ['claude', 'anthropic'],
  ['codex', 'openai'],
  ['gemini', 'gcp.gemini'],
  ['grok', 'x_ai'],
]);

export interface TracedAgent {
  readonly name: string;
  readonly version: string | undefined;
  readonly conversationId: string;
  /** The known agent that this is, whatever its `name`. */
  readonly like: string | undefined;
  model(): string | undefined;
  /** The latest turn's own tokens, with the cache in the input and thinking in the output. */
  usage(): AgentTurnCompletion['usage'];
}

interface TurnSpanOptions {
  readonly tracer: Tracer;
  readonly parent: Context;
  readonly agent: TracedAgent;
  readonly prompt: string | undefined;
  readonly recordsContent: boolean;
}

/** One turn as an `invoke_agent` span with a child for each tool, by OpenTelemetry's GenAI conventions. */
export class TurnSpan {
  readonly #options: TurnSpanOptions;
  readonly #tools = new Map<string, Span>();
  #span: Span | undefined;
  #isOver = false;
  #request: AgentRequest | undefined;
  /** One character more than is shown, so that the cut is marked. */
  readonly #answer = new AnswerText(MAX_CONTENT_LENGTH + 1);

  constructor(options: TurnSpanOptions) {
    this.#options = options;
  }

  get context(): Context {
    return this.#span ? trace.setSpan(this.#options.parent, this.#span) : this.#options.parent;
  }

  observe(event: AgentEvent): void {
    const { type, payload, occurredAt } = event;
    if (type === 'content.delta') {
      if (this.#options.recordsContent) this.#answer.observe(event);
      return;
    }
    // An event may be read well after it happened.
    const time = new Date(occurredAt);
    if (type === 'turn.started') this.#start(time);
    else if (type === 'turn.completed') this.#complete(payload, time);
    else if (type === 'request.opened') this.#request = payload.request;
    else if (type === 'request.resolved') this.#addApproval(payload.decision, time);
    else if (type === 'request.unavailable') this.#addApproval('unanswered', time);
    else if ('itemKind' in payload && payload.details && 'toolKind' in payload.details)
      this.#followTool(payload as AgentToolItem, time);
  }

  observeLoss(error: unknown): void {
    if (this.#isOver) return;
    const outcome = error instanceof AgentOutcomeUnknownError ? 'unknown' : 'not_started';
    if (!this.#span) this.#start(new Date());
    this.#end({ 'acp_host.outcome': outcome }, String(codeOf(error) ?? '_OTHER'), new Date());
  }

  #start(startTime: Date): void {
    const { tracer, parent, agent, prompt, recordsContent } = this.#options;
    const attributes = {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.provider.name': PROVIDERS.get(agent.like),
      'gen_ai.agent.name': agent.name,
      'gen_ai.agent.version': agent.version,
      'gen_ai.conversation.id': agent.conversationId,
      'gen_ai.request.model': agent.model(),
      ...(recordsContent && prompt !== undefined && { 'gen_ai.input.messages': messages('user', prompt) }),
    };
    this.#span = tracer.startSpan(
      `invoke_agent ${agent.name}`,
      { kind: SpanKind.CLIENT, startTime, attributes },
      parent,
    );
  }

  #followTool({ itemId, parentItemId, status, details }: AgentToolItem, time: Date): void {
    const { tracer, agent, recordsContent } = this.#options;
    // A title is no name: it often holds the command or the path.
    const name = shorten(details.toolName ?? details.toolKind, MAX_NAME_LENGTH);
    const attributes = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': name,
      'gen_ai.tool.call.id': details.toolCallId && shorten(details.toolCallId, MAX_NAME_LENGTH),
      'gen_ai.tool.type': 'function',
      'gen_ai.conversation.id': agent.conversationId,
    };
    const starter = this.#tools.get(parentItemId ?? '');
    const span =
      this.#tools.get(itemId) ??
      tracer.startSpan(
        `execute_tool ${name}`,
        { startTime: time, attributes },
        starter ? trace.setSpan(this.context, starter) : this.context,
      );
    this.#tools.set(itemId, span);
    if (!isFinalStatus(status) && status !== 'unknown') return;

    this.#tools.delete(itemId);
    span.updateName(`execute_tool ${name}`).setAttributes({ ...attributes, 'acp_host.status': status });
    if (recordsContent) {
      span.setAttributes({
        'gen_ai.tool.call.arguments': content(details.input),
        'gen_ai.tool.call.result': content(details.output ?? details.content),
      });
    }
    finish(span, status === 'failed' || details.exitCode ? 'tool_error' : undefined, time);
  }

  #addApproval(decision: string, time: Date): void {
    if (this.#request?.requestKind !== 'approval') return;
    const { toolCall } = this.#request.subject;
    this.#request = undefined;
    const attributes = {
      'acp_host.decision': decision,
      'acp_host.tool.kind': toolCall?.toolKind,
      'gen_ai.tool.call.id': toolCall?.toolCallId && shorten(toolCall.toolCallId, MAX_NAME_LENGTH),
    };
    this.#span?.addEvent('acp_host.approval', attributes, time);
  }

  #complete({ outcome, reason, error, usage }: AgentTurnCompletion, time: Date): void {
    const attributes = {
      'acp_host.outcome': outcome,
      'gen_ai.response.finish_reasons': reason === undefined ? undefined : [shorten(reason, MAX_NAME_LENGTH)],
      ...(usage && usageAttributes(this.#options.agent.usage())),
      ...(this.#answer.text && {
        'gen_ai.output.messages': messages('assistant', this.#answer.text, reason ?? outcome),
      }),
    };
    this.#end(attributes, outcome === 'expired' ? 'timeout' : error?.code, time);
  }

  #end(attributes: Attributes, errorType: string | undefined, time: Date): void {
    this.#isOver = true;
    for (const span of this.#tools.values()) finish(span.setAttribute('acp_host.status', 'unknown'), undefined, time);
    this.#tools.clear();
    if (this.#span) finish(this.#span.setAttributes(attributes), errorType, time);
  }
}

function finish(span: Span, errorType: string | undefined, time: Date): void {
  if (errorType) span.setAttribute('error.type', errorType).setStatus({ code: SpanStatusCode.ERROR });
  span.end(time);
}

function usageAttributes(usage: AgentTurnCompletion['usage'] = {}): Attributes {
  return {
    'gen_ai.usage.input_tokens': usage.inputTokens,
    'gen_ai.usage.output_tokens': usage.outputTokens,
    'gen_ai.usage.reasoning.output_tokens': usage.thoughtTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cachedReadTokens,
    'gen_ai.usage.cache_write.input_tokens': usage.cachedWriteTokens,
  };
}

function messages(role: string, text: string, finishReason?: string): string {
  const parts = [{ type: 'text', content: shorten(text, MAX_CONTENT_LENGTH) }];
  return JSON.stringify([{ role, parts, finish_reason: finishReason }]);
}

function content(value: unknown): string | undefined {
  return value === undefined ? undefined : shorten(JSON.stringify(value), MAX_CONTENT_LENGTH);
}
