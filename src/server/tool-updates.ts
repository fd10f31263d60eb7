import type { SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { AgentItem, AgentToolCall } from '../protocol/index.js';
import { fenced, textContent, toToolContent } from './content.js';

const MAX_OUTPUT_LENGTH = 256 * 1024;
const OUTPUT_EVERY_MS = 200;
const MAX_FINISHED_TOOLS = 32;
const MAX_OPEN_TOOLS = 4096;
/** ACP has no word for the other states. An editor marks the tools of a canceled turn itself. */
const STATUSES: readonly AgentItem['status'][] = ['pending', 'in_progress', 'completed', 'failed'];

export interface ToolSnapshot {
  readonly itemId: string;
  readonly status: AgentItem['status'];
  readonly title?: string;
  readonly details: AgentToolCall;
}

interface Shown {
  item: ToolSnapshot;
  terminalId?: string;
  /** The end of a command's output, for an editor that gets it as text. */
  output: string;
}

/** Turns snapshots of tool calls back into a call and its updates, each with only the fields that changed. */
export class ToolUpdates {
  readonly #send: (update: SessionUpdate) => void;
  /** Whether the editor takes a command's output in `_meta`, by the convention that began in Zed. */
  readonly #showsTerminals: boolean;
  readonly #open = new Map<string, Shown>();
  /** Output can come after a command's end. */
  readonly #finished = new Map<string, Shown>();
  readonly #announced = new Map<string, true>();
  readonly #withNewOutput = new Set<Shown>();
  #timer: NodeJS.Timeout | undefined;

  constructor(send: (update: SessionUpdate) => void, showsTerminals: boolean) {
    this.#send = send;
    this.#showsTerminals = showsTerminals;
  }

  show(item: ToolSnapshot, isOver: boolean): void {
    const known = this.#open.get(item.itemId);
    const before = known?.item;
    const shown = known ?? { item, output: '' };
    shown.item = item;
    if (isOver) this.#open.delete(item.itemId);
    if (isOver) keep(this.#finished, item.itemId, shown, MAX_FINISHED_TOOLS);
    else if (!known) keep(this.#open, item.itemId, shown, MAX_OPEN_TOOLS);

    const fields = changedFields(item, before);
    const { content } = item.details;
    const hasNewContent = before ? content !== before.details.content : content.length > 0;
    if (this.#withNewOutput.delete(shown) || hasNewContent) fields.content = this.#contentOf(shown);
    if (this.#showsTerminals) fields._meta = terminalNews(shown, before);
    // News of a call that has ended, or outlived its turn, comes as a new item with no title. It must not replace the call.
    const isAnnounced = this.#announced.has(fields.toolCallId);
    if (!isAnnounced) keep(this.#announced, fields.toolCallId, true, MAX_OPEN_TOOLS);
    if (before || (item.title === undefined && isAnnounced))
      this.#send({ sessionUpdate: 'tool_call_update', ...fields });
    else this.#send({ sessionUpdate: 'tool_call', ...fields, title: item.title ?? '' } as SessionUpdate);
  }

  addOutput(itemId: string, data: string): void {
    const shown = this.#open.get(itemId) ?? this.#finished.get(itemId);
    if (!shown) return;
    if (this.#showsTerminals) {
      const toolCallId = idOf(shown.item);
      const _meta = { terminal_output: { terminal_id: shown.terminalId ?? toolCallId, data } };
      this.#send({ sessionUpdate: 'tool_call_update', toolCallId, _meta });
      return;
    }
    shown.output += data;
    if (shown.output.length > 2 * MAX_OUTPUT_LENGTH)
      shown.output = `[The earlier output is left out.]\n${shown.output.slice(-MAX_OUTPUT_LENGTH).toWellFormed()}`;
    // Text replaces the text before it, so sending it for each piece would take quadratic time.
    this.#withNewOutput.add(shown);
    this.#timer ??= setTimeout(() => this.flush(), OUTPUT_EVERY_MS).unref();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const shown of this.#withNewOutput)
      this.#send({ sessionUpdate: 'tool_call_update', toolCallId: idOf(shown.item), content: this.#contentOf(shown) });
    this.#withNewOutput.clear();
  }

  forget(): void {
    this.flush();
    this.#open.clear();
    this.#finished.clear();
  }

  #contentOf({ item, output }: Shown): ToolCallContent[] {
    const content = toToolContent(item.details.content, this.#showsTerminals);
    const isShown =
      output === '' || item.details.content.some((part) => part.type === 'text' && part.text.includes(output.trim()));
    return isShown ? content : [...content, textContent(fenced(output))];
  }
}

/** All but the content. With nothing before, that is every field that has a value. */
export function changedFields(item: ToolSnapshot, before?: ToolSnapshot): ToolCallUpdate {
  const { title, status, details } = item;
  const old = before?.details;
  const fields: ToolCallUpdate = { toolCallId: idOf(item) };
  if (title !== before?.title) fields.title = title;
  if (status !== before?.status && STATUSES.includes(status)) fields.status = status as ToolCallStatus;
  if (details.toolKind !== (old?.toolKind ?? 'other')) fields.kind = details.toolKind;
  if (details.toolName !== old?.toolName) fields.name = details.toolName;
  if (details.input !== old?.input) fields.rawInput = details.input;
  if (details.output !== old?.output) fields.rawOutput = details.output;
  if (old ? details.locations !== old.locations : details.locations.length > 0) fields.locations = details.locations;
  return fields;
}

/** Such a terminal only shows text. The editor runs nothing for it. */
function terminalNews(shown: Shown, before: ToolSnapshot | undefined): ToolCallUpdate['_meta'] {
  const { content, exitCode } = shown.item.details;
  const opened = shown.terminalId === undefined ? content.find((part) => part.type === 'terminal') : undefined;
  const hasExited = exitCode !== before?.details.exitCode;
  if (!opened && !hasExited) return undefined;
  shown.terminalId ??= opened?.terminalId;
  const terminal = { terminal_id: shown.terminalId ?? idOf(shown.item) };
  return {
    ...(opened && { terminal_info: terminal }),
    ...(hasExited && { terminal_exit: { ...terminal, exit_code: exitCode } }),
  };
}

function idOf({ itemId, details }: ToolSnapshot): string {
  return details.toolCallId ?? itemId;
}

function keep<Value>(latest: Map<string, Value>, key: string, value: Value, maxSize: number): void {
  latest.set(key, value);
  if (latest.size > maxSize) latest.delete(latest.keys().next().value as string);
}
