import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { AgentToolCall, AgentToolItem } from '../../protocol/items.js';
import { lostFieldsOf } from '../../transport/lost-fields.js';
import type { AcpDialect } from '../dialect.js';
import { mergeToolCall } from './merge-tool-call.js';
import { keepsArguments, keepsDescription, keepsTargets } from './tool-comparison.js';

const MAX_EARLIER_STATES = 8;
const MAX_EARLIER_BYTES = 256 * 2 ** 10;

/** The transport notes `encoding` for a frame in which it had to replace bytes. */
const DESCRIBING_FIELDS = ['content', 'locations', 'encoding'];

export type ToolState = Pick<AgentToolItem, 'title' | 'details'>;

/** What an approval must know of a tool call beyond its latest state, since each frame can overwrite the last. */
export class ToolHistory {
  readonly #dialect: AcpDialect;
  #earlier: readonly AgentToolCall[] = [];
  #earlierBytes = 0;
  #incomplete = false;
  /** The call has become another one since a frame last gave its kind, or named its MCP server. */
  #staleKind = false;
  #staleServer = false;

  constructor(dialect: AcpDialect) {
    this.#dialect = dialect;
  }

  get earlier(): readonly AgentToolCall[] {
    return this.#earlier;
  }

  get bytes(): number {
    return this.#earlierBytes;
  }

  get incomplete(): boolean {
    return this.#incomplete;
  }

  copy(): ToolHistory {
    const copy = new ToolHistory(this.#dialect);
    copy.#earlier = this.#earlier;
    copy.#earlierBytes = this.#earlierBytes;
    copy.#incomplete = this.#incomplete;
    copy.#staleKind = this.#staleKind;
    copy.#staleServer = this.#staleServer;
    return copy;
  }

  noteLosses(update: ToolCallUpdate): void {
    this.#incomplete ||= lostFieldsOf(update)?.some((field) => DESCRIBING_FIELDS.includes(field)) ?? false;
  }

  /** Takes note of what `update` replaces. `bytes` is the size of the state before it. */
  note({ title, details: before }: ToolState, update: ToolCallUpdate, bytes: number): ToolState {
    const after = mergeToolCall(before, update, this.#dialect);
    this.noteLosses(update);
    const kindChanged = before.toolKind !== after.toolKind && before.toolKind !== 'other';
    if (kindChanged || !keepsDescription(before, after)) this.#remember(before, bytes);

    // An edit gets its real title together with its path. Any other new title may be another call's.
    const filledIn = before.toolKind === 'edit' && !keepsDescription(after, before);
    const mayBeAnotherCall =
      Reflect.get(update, 'sessionUpdate') === 'tool_call' ||
      (update.title != null && title !== undefined && update.title !== title && !filledIn) ||
      !keepsArguments(before, after);
    const unreadableKind = lostFieldsOf(update)?.includes('kind') ?? false;
    this.#staleKind = !update.kind && (this.#staleKind || mayBeAnotherCall || unreadableKind);
    this.#staleServer =
      before.serverName !== undefined &&
      !this.#dialect.identifyMcpTool?.(update) &&
      (this.#staleServer || mayBeAnotherCall || kindChanged || !keepsTargets(after, before));
    return { title: update.title ?? title, details: after };
  }

  /** The call without the claims that were made of an earlier one. A policy would approve by these. */
  withoutStaleClaims(details: AgentToolCall): AgentToolCall {
    if (!this.#staleKind && !this.#staleServer) return details;
    const { serverName: _server, toolName: _tool, ...unidentified } = details;
    const toolKind = this.#staleKind && details.toolKind !== 'execute' ? 'other' : details.toolKind;
    return { ...(this.#staleServer ? unidentified : details), toolKind };
  }

  #remember(state: AgentToolCall, bytes: number): void {
    if (this.#earlier.length >= MAX_EARLIER_STATES || this.#earlierBytes + bytes > MAX_EARLIER_BYTES) {
      this.#incomplete = true;
      return;
    }
    this.#earlier = [...this.#earlier, state];
    this.#earlierBytes += bytes;
  }
}
