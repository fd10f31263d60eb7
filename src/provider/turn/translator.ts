import type { ContentChunk, PlanEntry, SessionUpdate, ToolCallUpdate, UsageUpdate } from '@agentclientprotocol/sdk';
import type { AgentStreamKind } from '../../protocol/events.js';
import { type AgentItemStatus, isFinalStatus } from '../../protocol/items.js';
import type { Code } from '../../support/codes.js';
import { quote } from '../../support/text.js';
import { fromContentBlock } from './content.js';
import type { EventSink } from './event-queue.js';
import { RepeatedTools } from './repeated-tools.js';
import { commandOutputOf, describesTool, ToolCall, type TranslationContext } from './tool-call.js';

interface Voice {
  readonly itemKind: 'assistant_message' | 'reasoning' | 'user_message';
  readonly streamKind: AgentStreamKind;
}

interface OpenMessage {
  readonly item: MessageItem;
  readonly voice: Voice;
  readonly messageId: string | undefined;
}

type MessageItem = { itemId: string; itemKind: Voice['itemKind']; parentItemId?: string };

const ASSISTANT: Voice = { itemKind: 'assistant_message', streamKind: 'assistant_text' };
const REASONING: Voice = { itemKind: 'reasoning', streamKind: 'reasoning_text' };
const USER: Voice = { itemKind: 'user_message', streamKind: 'unknown' };

const FINISHED_TOOL_OVERHEAD_BYTES = 16;
const MAX_DISTINCT_WARNINGS = 64;

/** Translates the agent's updates into events. It has no timers and no streams: updates in, events out. */
export class UpdateTranslator {
  readonly #sink: EventSink;
  readonly #context: TranslationContext;
  readonly #openTools = new Map<string, ToolCall>();
  /** From the agent's ID to the item's. */
  readonly #finishedTools = new Map<string, string>();
  readonly #warnings = new Set<string>();
  #message: OpenMessage | undefined;
  #repeats: RepeatedTools | undefined;
  retainedBytes = 0;
  /** Whether the agent has said, done or planned anything. */
  hasOutput = false;

  constructor(sink: EventSink, context: TranslationContext) {
    this.#sink = sink;
    this.#context = context;
  }

  apply(update: SessionUpdate, bytes: number): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        this.#say(ASSISTANT, update);
        break;
      case 'agent_thought_chunk':
        this.#say(REASONING, update);
        break;
      case 'user_message_chunk':
        this.#say(USER, update);
        break;
      case 'tool_call':
        if (!this.#repeats?.absorbs(update, bytes)) this.#mention(update, bytes);
        break;
      case 'tool_call_update':
        if (!this.#repeats?.absorbs(update, bytes)) this.#updateTool(update, bytes);
        break;
      case 'plan':
        this.#replacePlan(update.entries);
        break;
      case 'usage_update':
        this.#observeUsage(update);
        break;
      case 'notice':
        this.warn('agent_notice', [update.title, update.description].filter(Boolean).join(': '));
        break;
      case 'session_info_update':
        break;
      default:
        this.warnOnce('update_unmapped', `The agent's updates of kind ${quote(update.sessionUpdate)} are not shown.`);
    }
  }

  /** A tool that asks for approval is not over, whatever status the request gives it. */
  mentionForApproval(toolCall: ToolCallUpdate, bytes: number): ToolCall {
    if (toolCall.status !== 'in_progress') toolCall.status = null;
    return this.#mention(toolCall, bytes);
  }

  /** Shows an announcement that was taken for a repeat, now that there is more news of its call. */
  releaseHeld(toolCallId: string): void {
    const held = this.#repeats?.release(toolCallId);
    if (held) this.#mention(held.update, held.bytes);
  }

  openTool(toolCallId: string): ToolCall | undefined {
    return this.#openTools.get(toolCallId);
  }

  /** Shows a message of the host's own, which the agent does not echo. */
  addUserMessage(text: string): void {
    this.#endMessage('completed');
    this.#say(USER, { content: { type: 'text', text } });
    this.#endMessage('completed');
  }

  refreshTerminal(terminalId: string): void {
    for (const tool of this.#openTools.values()) {
      this.retainedBytes -= tool.bytes;
      tool.refreshTerminal(terminalId);
      this.retainedBytes += tool.bytes;
    }
  }

  warn(code: Code<'warning'>, message: string): void {
    this.#sink.emit('runtime.warning', { code, message });
  }

  warnOnce(code: Code<'warning'>, message: string): void {
    if (this.#warnings.has(message) || this.#warnings.size >= MAX_DISTINCT_WARNINGS) return;
    this.#warnings.add(message);
    this.warn(code, message);
  }

  /** Ends the open items. A tool that never reported its ending is `unknown`, even if the turn completed. */
  finish(status: 'completed' | 'failed' | 'canceled'): void {
    this.#endMessage(status);
    for (const tool of this.#openTools.values()) tool.finish(status === 'completed' ? 'unknown' : status);
    this.forget();
  }

  forget(): void {
    this.#openTools.clear();
    this.#finishedTools.clear();
    this.#repeats = undefined;
    this.retainedBytes = 0;
  }

  #say(voice: Voice, chunk: ContentChunk): void {
    const { content } = chunk;
    const parentItemId = this.#parentOf(chunk);
    if (content.type !== 'text') {
      this.#endMessage('completed');
      this.#sink.emit('item.completed', {
        ...this.#startItem(voice, parentItemId),
        status: 'completed',
        details: { content: [fromContentBlock(content)] },
      });
      return;
    }
    if (content.text === '') return;
    const messageId = chunk.messageId ?? undefined;
    let message = this.#message;
    if (message?.voice !== voice || message.messageId !== messageId || message.item.parentItemId !== parentItemId) {
      this.#endMessage('completed');
      message = { item: this.#startItem(voice, parentItemId), voice, messageId };
      this.#message = message;
    }
    this.#sink.delta(message.item.itemId, voice.streamKind, content.text);
  }

  #startItem({ itemKind }: Voice, parentItemId: string | undefined): MessageItem {
    const item = { itemId: this.#context.nextId('item'), itemKind, ...(parentItemId && { parentItemId }) };
    if (itemKind !== 'user_message') this.hasOutput = true;
    this.#sink.emit('item.started', { ...item, status: 'in_progress' });
    return item;
  }

  #endMessage(status: AgentItemStatus): void {
    if (!this.#message) return;
    this.#sink.emit('item.completed', { ...this.#message.item, status });
    this.#message = undefined;
  }

  #parentOf({ _meta }: Pick<ContentChunk, '_meta'>): string | undefined {
    const toolCallId = _meta && this.#context.dialect.parentToolCallId?.(_meta);
    if (!toolCallId) return undefined;
    return this.#openTools.get(toolCallId)?.item.itemId ?? this.#finishedTools.get(toolCallId);
  }

  /** A finished item cannot change, so an update to its tool makes a new item. Late command output joins the old one. */
  #updateTool(update: ToolCallUpdate, bytes: number): void {
    this.releaseHeld(update.toolCallId);
    const finishedItemId = this.#finishedTools.get(update.toolCallId);
    if (finishedItemId === undefined || describesTool(update)) {
      this.#mention(update, bytes);
      return;
    }
    const output = commandOutputOf(update);
    if (output) this.#sink.delta(finishedItemId, 'command_output', output);
  }

  #mention(update: ToolCallUpdate, bytes: number): ToolCall {
    const { toolCallId } = update;
    this.releaseHeld(toolCallId);
    const finishedBytes = toolCallId.length + FINISHED_TOOL_OVERHEAD_BYTES;
    let tool = this.#openTools.get(toolCallId);
    if (tool) {
      this.retainedBytes -= tool.bytes;
      tool.update(update, bytes);
    } else {
      this.#endMessage('completed');
      this.hasOutput = true;
      if (this.#finishedTools.delete(toolCallId)) this.retainedBytes -= finishedBytes;
      tool = new ToolCall(update, bytes, this.#sink, this.#context, this.#parentOf(update));
      this.#openTools.set(toolCallId, tool);
    }
    if (isFinalStatus(tool.item.status)) {
      this.#openTools.delete(toolCallId);
      this.#finishedTools.set(toolCallId, tool.item.itemId);
      this.retainedBytes += finishedBytes;
      if (tool.item.status === 'failed' && this.#context.tolerant) {
        this.#repeats ??= new RepeatedTools();
        this.#repeats.noteFailure(toolCallId, tool.item.title);
      }
    } else {
      this.retainedBytes += tool.bytes;
    }
    return tool;
  }

  #replacePlan(entries: readonly PlanEntry[]): void {
    this.hasOutput = true;
    const steps = entries.map(({ content, status, priority }, index) => ({
      stepId: `step:${index + 1}`,
      text: content,
      status,
      priority,
    }));
    this.#sink.emit('turn.plan.updated', { steps });
  }

  #observeUsage({ used, size, cost }: UsageUpdate): void {
    const usage = { usedTokens: used, maxTokens: size };
    this.#sink.emit(
      'usage.observed',
      cost ? { ...usage, cost: { amount: cost.amount, currency: cost.currency } } : usage,
    );
  }
}
