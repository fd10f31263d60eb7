import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { type AgentItemStatus, type AgentToolCall, type AgentToolItem, isFinalStatus } from '../../protocol/items.js';
import { isRecord } from '../../support/options.js';
import type { AcpDialect } from '../dialect.js';
import type { AcpTerminalOutput } from '../facilities/contracts.js';
import type { EventSink } from './event-queue.js';
import { type Diff, describeChanges, formatDiff } from './file-changes.js';
import { mergeToolCall } from './merge-tool-call.js';
import { readCommandResult } from './raw-output.js';
import { subagentOf } from './subagent-calls.js';
import { ToolHistory } from './tool-history.js';

export interface TranslationContext {
  readonly workingDirectory: string;
  readonly dialect: AcpDialect;
  readonly tolerant: boolean;
  /** Unique within the session. */
  nextId(kind: string): string;
  terminalOutput(terminalId: string): AcpTerminalOutput | undefined;
}

/** A frame's bytes count once against the turn's memory, for as long as any field that it set is kept. */
interface Frame {
  readonly bytes: number;
  fields: number;
}

const FIELD = { title: 1, name: 2, locations: 4, content: 8, rawInput: 16, rawOutput: 32, diffs: 64 } as const;

/** One unfinished tool call: merges the agent's updates, and reports it as an item. Snapshots are never changed. */
export class ToolCall {
  readonly #sink: EventSink;
  readonly #context: TranslationContext;
  #frames: Frame[] = [];
  #fileChange: { readonly itemId: string; readonly diffs: readonly Diff[] } | undefined;
  #terminalBytes = 0;
  #hasStreamed = false;
  readonly history: ToolHistory;
  item: AgentToolItem;

  constructor(
    first: ToolCallUpdate,
    bytes: number,
    sink: EventSink,
    context: TranslationContext,
    parentItemId?: string,
  ) {
    this.#sink = sink;
    this.#context = context;
    this.history = new ToolHistory(context.dialect);
    this.history.noteLosses(first);
    const details = this.#merge(
      { toolCallId: first.toolCallId, toolKind: 'other', locations: [], content: [] },
      first,
      bytes,
    );
    const subagentId = context.tolerant ? subagentOf(first) : undefined;
    if (subagentId !== undefined) details.subagentId = subagentId;
    const status = !first.status || first.status === 'pending' ? 'pending' : 'in_progress';
    this.item = {
      itemId: context.nextId('item'),
      itemKind: itemKindOf(details),
      status,
      title: first.title ?? undefined,
      details,
    };
    if (parentItemId) this.item.parentItemId = parentItemId;
    sink.emit('item.started', this.item);
    if (first.content) this.#reportFileChanges();
    this.#follow(first, false);
  }

  get bytes(): number {
    let total = this.#terminalBytes + this.history.bytes + (this.item.details.toolCallId?.length ?? 0);
    for (const frame of this.#frames) total += frame.bytes;
    return total;
  }

  update(update: ToolCallUpdate, bytes: number): void {
    const before = this.item;
    // A call that has ended is never asked about, so its last frame is not compared.
    if (update.status !== 'completed' && update.status !== 'failed')
      this.history.note(before, update, this.bytes - this.history.bytes);
    const details = this.#merge(before.details, update, bytes);
    const status = update.status === 'in_progress' ? update.status : before.status;
    this.item = { ...before, status, title: update.title ?? before.title, details };
    if (update.content) this.#reportFileChanges();
    this.#follow(
      update,
      status !== before.status || describesTool(update) || details.exitCode !== before.details.exitCode,
    );
  }

  refreshTerminal(terminalId: string): void {
    const { details } = this.item;
    if (!details.content.some((part) => part.type === 'terminal' && part.terminalId === terminalId)) return;
    this.item = { ...this.item, details: this.#withTerminalOutput({ ...details }) };
    this.#sink.emit('item.updated', this.item);
  }

  /** The status `unknown` is not final, so it is sent as `item.updated`. */
  finish(status: AgentItemStatus): void {
    const type = isFinalStatus(status) ? 'item.completed' : 'item.updated';
    this.item = { ...this.item, status };
    if (this.#fileChange) {
      // A later diff replaces an earlier one and a delta cannot be taken back, so the text waits until now.
      for (const diff of this.#fileChange.diffs)
        this.#sink.delta(this.#fileChange.itemId, 'file_change_output', formatDiff(diff));
      this.#emitFileChange(type, this.#fileChange);
    }
    this.#sink.emit(type, this.item);
  }

  #follow(update: ToolCallUpdate, changed: boolean): void {
    const output = commandOutputOf(update);
    if (output) this.#sink.delta(this.item.itemId, 'command_output', output);
    this.#hasStreamed ||= Boolean(output);
    if (update.status === 'completed' || update.status === 'failed')
      this.finish(this.#readRawOutput() ?? update.status);
    else if (changed) this.#sink.emit('item.updated', this.item);
  }

  /** Some agents have a command's output, exit code or failure only in `rawOutput`, and an edit's failure too. */
  #readRawOutput(): 'failed' | undefined {
    const { itemId, details } = this.item;
    if (!this.#context.tolerant || details.output === undefined) return undefined;
    if (details.toolKind === 'edit') return readCommandResult(details.output).failed ? 'failed' : undefined;
    if (details.toolKind !== 'execute') return undefined;
    const { text, exitCode, failed } = readCommandResult(details.output);
    if (text && !this.#hasStreamed && details.content.length === 0) this.#sink.delta(itemId, 'command_output', text);
    if (exitCode !== undefined) this.item = { ...this.item, details: { exitCode, ...details } };
    return failed ? 'failed' : undefined;
  }

  #merge(before: AgentToolCall, update: ToolCallUpdate, bytes: number): AgentToolCall {
    this.#keep(keptFieldsOf(update), bytes);
    const details = mergeToolCall(before, update, this.#context.dialect);
    return update.content ? this.#withTerminalOutput(details) : details;
  }

  /** Notes which fields a frame set. An older frame stops counting once all of its fields are replaced. */
  #keep(fields: number, bytes: number): void {
    if (fields === 0) return;
    const frames = [{ bytes, fields }];
    for (const frame of this.#frames) {
      frame.fields &= ~fields;
      if (frame.fields !== 0) frames.push(frame);
    }
    this.#frames = frames;
  }

  #withTerminalOutput(details: AgentToolCall): AgentToolCall {
    this.#terminalBytes = 0;
    details.content = details.content.map((part) => {
      const snapshot = part.type === 'terminal' ? this.#context.terminalOutput(part.terminalId) : undefined;
      if (!snapshot) return part;
      this.#terminalBytes += snapshot.output.length;
      details.exitCode = snapshot.exitStatus?.exitCode ?? details.exitCode;
      return { ...part, output: snapshot.output, truncated: snapshot.truncated };
    });
    return details;
  }

  /** Content without a diff often replaces content that had one. The change still stands. */
  #reportFileChanges(): void {
    const diffs = this.item.details.content.filter(isDiff);
    if (diffs.length === 0) return;
    const type = this.#fileChange ? 'item.updated' : 'item.started';
    this.#fileChange = { itemId: this.#fileChange?.itemId ?? this.#context.nextId('item'), diffs };
    this.#emitFileChange(type, this.#fileChange);
  }

  #emitFileChange(
    type: 'item.started' | 'item.updated' | 'item.completed',
    { itemId, diffs }: { itemId: string; diffs: readonly Diff[] },
  ): void {
    const { status, title, parentItemId } = this.item;
    this.#sink.emit(type, {
      itemId,
      itemKind: 'file_change',
      status,
      title,
      ...(parentItemId && { parentItemId }),
      details: describeChanges(diffs, this.#context.workingDirectory),
    });
  }
}

export function describesTool(update: ToolCallUpdate): boolean {
  return update.kind != null || keptFieldsOf(update) !== 0;
}

function keptFieldsOf({ title, name, locations, content, rawInput, rawOutput }: ToolCallUpdate): number {
  return (
    (title == null ? 0 : FIELD.title) |
    (name == null ? 0 : FIELD.name) |
    (locations == null ? 0 : FIELD.locations) |
    (content == null ? 0 : FIELD.content) |
    (rawInput == null ? 0 : FIELD.rawInput) |
    (rawOutput == null ? 0 : FIELD.rawOutput) |
    (content?.some(isDiff) ? FIELD.diffs : 0)
  );
}

function isDiff<Part extends { type: string }>(part: Part): part is Part & { type: 'diff' } {
  return part.type === 'diff';
}

/** Several agents stream a command's output in `_meta`, by a convention that began in the Zed editor. */
export function commandOutputOf({ _meta }: ToolCallUpdate): string | undefined {
  const output = _meta?.terminal_output_delta ?? _meta?.terminal_output;
  return isRecord(output) && typeof output.data === 'string' ? output.data : undefined;
}

function itemKindOf({ serverName, toolKind }: AgentToolCall): AgentToolItem['itemKind'] {
  if (serverName !== undefined) return 'mcp_tool_call';
  return toolKind === 'execute' ? 'command_execution' : 'dynamic_tool_call';
}
