import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { type AgentItemStatus, type AgentToolCall, type AgentToolItem, isFinalStatus } from '../../protocol/items.js';
import { isRecord } from '../../support/options.js';
import type { AcpDialect } from '../dialect.js';
import type { AcpTerminalOutput } from '../facilities/contracts.js';
import { fromToolContent } from './content.js';
import type { EventSink } from './event-queue.js';
import { type Diff, describeChanges, formatDiff } from './file-changes.js';

export interface TranslationContext {
  readonly workingDirectory: string;
  readonly dialect: AcpDialect;
  /** Unique within the session. */
  nextId(kind: string): string;
  terminalOutput(terminalId: string): AcpTerminalOutput | undefined;
}

/** Compared by identity, so that a frame which set several fields is counted once. */
interface Frame {
  readonly bytes: number;
}

const KEPT_FIELDS = ['title', 'name', 'locations', 'content', 'rawInput', 'rawOutput'] as const;

/** One unfinished tool call: merges the agent's updates, and reports it as an item. Snapshots are never changed. */
export class ToolCall {
  readonly #sink: EventSink;
  readonly #context: TranslationContext;
  /** The frame that each kept field came in. A replaced field stops costing. */
  readonly #sources: (Frame | undefined)[] = [];
  #fileChange: { readonly itemId: string; readonly diffs: readonly Diff[] } | undefined;
  #terminalBytes = 0;
  item: AgentToolItem;

  constructor(first: ToolCallUpdate, bytes: number, sink: EventSink, context: TranslationContext) {
    this.#sink = sink;
    this.#context = context;
    const details = this.#merge(
      { toolCallId: first.toolCallId, toolKind: 'other', locations: [], content: [] },
      first,
      { bytes },
    );
    const status = !first.status || first.status === 'pending' ? 'pending' : 'in_progress';
    this.item = {
      itemId: context.nextId('item'),
      itemKind: itemKindOf(details),
      status,
      title: first.title ?? undefined,
      details,
    };
    sink.emit('item.started', this.item);
    this.#reportFileChanges();
    this.#follow(first, false);
  }

  get bytes(): number {
    let total = this.#terminalBytes + (this.item.details.toolCallId?.length ?? 0);
    this.#sources.forEach((frame, index, frames) => {
      if (frame && frames.indexOf(frame) === index) total += frame.bytes;
    });
    return total;
  }

  update(update: ToolCallUpdate, bytes: number): void {
    const before = this.item;
    const details = this.#merge(before.details, update, { bytes });
    const status = update.status === 'in_progress' ? update.status : before.status;
    this.item = {
      itemId: before.itemId,
      itemKind: before.itemKind,
      status,
      title: update.title ?? before.title,
      details,
    };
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

  /** `unknown` is no ending, so it is an update. */
  finish(status: AgentItemStatus): void {
    const type = isFinalStatus(status) ? 'item.completed' : 'item.updated';
    const { itemId, itemKind, title, details } = this.item;
    this.item = { itemId, itemKind, status, title, details };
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
    if (update.status === 'completed' || update.status === 'failed') this.finish(update.status);
    else if (changed) this.#sink.emit('item.updated', this.item);
  }

  #merge(before: AgentToolCall, update: ToolCallUpdate, frame: Frame): AgentToolCall {
    KEPT_FIELDS.forEach((field, index) => {
      if (update[field] != null) this.#sources[index] = frame;
    });
    const details = { ...before };
    if (update.kind) details.toolKind = update.kind;
    if (update.name && before.serverName === undefined) details.toolName = update.name;
    if (update.rawInput != null) details.input = update.rawInput;
    if (update.rawOutput != null) details.output = update.rawOutput;
    if (update.locations)
      details.locations = update.locations.map(({ path, line }) => (line == null ? { path } : { path, line }));
    if (update.content) details.content = update.content.map(fromToolContent);
    if (details.toolKind === 'execute')
      details.commandSummary = commandOf(details.input) ?? update.title ?? before.commandSummary;

    const exit = update._meta?.terminal_exit;
    if (isRecord(exit) && typeof exit.exit_code === 'number') details.exitCode = exit.exit_code;
    Object.assign(details, this.#context.dialect.identifyMcpTool?.(update));
    return update.content ? this.#withTerminalOutput(details) : details;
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
    const diffs = this.item.details.content.filter((part) => part.type === 'diff');
    if (diffs.length === 0) return;
    this.#sources[KEPT_FIELDS.length] = this.#sources[KEPT_FIELDS.indexOf('content')];
    const type = this.#fileChange ? 'item.updated' : 'item.started';
    this.#fileChange = { itemId: this.#fileChange?.itemId ?? this.#context.nextId('item'), diffs };
    this.#emitFileChange(type, this.#fileChange);
  }

  #emitFileChange(
    type: 'item.started' | 'item.updated' | 'item.completed',
    { itemId, diffs }: { itemId: string; diffs: readonly Diff[] },
  ): void {
    const { status, title } = this.item;
    this.#sink.emit(type, {
      itemId,
      itemKind: 'file_change',
      status,
      title,
      details: describeChanges(diffs, this.#context.workingDirectory),
    });
  }
}

export function describesTool(update: ToolCallUpdate): boolean {
  return update.kind != null || KEPT_FIELDS.some((field) => update[field] != null);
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

function commandOf(input: unknown): string | undefined {
  return isRecord(input) && typeof input.command === 'string' ? input.command : undefined;
}
