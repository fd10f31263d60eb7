import type { ContentBlock, SessionUpdate } from '@agentclientprotocol/sdk';
import type { AgentContent, AgentEvent, AgentEventPayload, AgentItem } from '../protocol/index.js';
import { messageOf } from '../support/errors.js';
import type { Transcript, TranscriptEntry } from '../transcript/index.js';
import { toBlocks } from './content.js';
import type { Editor } from './editor.js';
import { ToolUpdates } from './tool-updates.js';

type ChunkKind = 'user_message_chunk' | 'agent_message_chunk' | 'agent_thought_chunk';

/** By the kind of an item or of a stream. */
const CHUNK_KINDS = new Map<string, ChunkKind>([
  ['user_message', 'user_message_chunk'],
  ['unknown', 'user_message_chunk'],
  ['assistant_message', 'agent_message_chunk'],
  ['assistant_text', 'agent_message_chunk'],
  ['reasoning', 'agent_thought_chunk'],
  ['reasoning_text', 'agent_thought_chunk'],
]);

/** Shows one session to the editor. Each update is built from checked events, so none of the agent's own bytes pass. */
export class SessionView {
  readonly #editor: Editor;
  readonly #sessionId: string;
  readonly #tools: ToolUpdates;

  constructor(editor: Editor, sessionId: string) {
    this.#editor = editor;
    this.#sessionId = sessionId;
    this.#tools = new ToolUpdates((update) => this.send(update), editor.showsTerminals);
  }

  send(update: SessionUpdate): void {
    try {
      this.#editor.connection.notify('session/update', { sessionId: this.#sessionId, update });
    } catch (error) {
      this.warn(`An update could not be shown. ${messageOf(error)}`);
    }
  }

  /** A message of our own, apart from the agent's. */
  say(text: string): void {
    this.#chunk('agent_message_chunk', crypto.randomUUID(), { type: 'text', text });
  }

  warn(message: string, speaker = 'acp-host'): void {
    if (this.#editor.takesNotices)
      this.send({ sessionUpdate: 'notice', severity: 'warning', title: message || speaker });
    else this.say(`\n\n> **${speaker}:** ${message.replaceAll('\n', '\n> ')}\n\n`);
  }

  show({ type, payload }: AgentEvent): void {
    if (type === 'content.delta') {
      const { itemId, streamKind, delta } = payload;
      if (streamKind === 'command_output') this.#tools.addOutput(itemId, delta);
      else this.#chunk(CHUNK_KINDS.get(streamKind), itemId, { type: 'text', text: delta });
    } else if (type === 'item.started' || type === 'item.updated' || type === 'item.completed')
      this.#showItem(payload, type === 'item.completed');
    else if (type === 'turn.plan.updated') this.#showPlan(payload);
    else if (type === 'usage.observed') this.#showUsage(payload);
    else if (type === 'session.title_changed')
      this.send({ sessionUpdate: 'session_info_update', title: payload.title });
    else if (type === 'runtime.warning')
      this.warn(payload.message, payload.code === 'agent_notice' ? 'Agent' : undefined);
  }

  endTurn(): void {
    this.#tools.forget();
  }

  async replay({ entries, dropped, usage }: Transcript): Promise<void> {
    if (dropped.entries + dropped.characters > 0)
      this.warn('The conversation is too long to show whole. The agent still has all of it.');
    for (const entry of entries) {
      this.#showEntry(entry);
      await this.#editor.connection.room();
    }
    if (usage) this.#showUsage(usage);
    this.#tools.forget();
  }

  #showEntry(entry: TranscriptEntry): void {
    if (entry.kind === 'plan') this.#showPlan(entry);
    else if (entry.kind === 'warning') this.warn(entry.message);
    else if (entry.kind === 'tool') {
      const { itemId, status, title, text } = entry;
      const item = {
        itemId,
        status,
        title,
        details: entry.details ?? { toolKind: 'other', locations: [], content: [] },
      };
      if (text) {
        this.#tools.show({ ...item, status: 'in_progress', details: { ...item.details, exitCode: undefined } }, false);
        this.#tools.addOutput(itemId, text);
      }
      this.#tools.show(item, true);
    } else if (entry.kind === 'user_message' || entry.kind === 'assistant_message' || entry.kind === 'reasoning') {
      const text: AgentContent[] = entry.text ? [{ type: 'text', text: entry.text }] : [];
      this.#showContent(entry.kind, entry.itemId, [...text, ...(entry.details?.content ?? [])]);
    }
  }

  /** A file change is left out, since its tool has the same diff. */
  #showItem(item: AgentItem, isOver: boolean): void {
    if (item.itemKind === 'file_change' || !item.details) return;
    const { itemId, status, title, details } = item;
    if ('toolKind' in details) this.#tools.show({ itemId, status, title, details }, isOver);
    else if (isOver) this.#showContent(item.itemKind, itemId, details.content);
  }

  #showContent(kind: string, itemId: string, content: readonly AgentContent[]): void {
    for (const block of content.flatMap(toBlocks)) this.#chunk(CHUNK_KINDS.get(kind), itemId, block);
  }

  #chunk(sessionUpdate: ChunkKind | undefined, messageId: string, content: ContentBlock): void {
    if (sessionUpdate) this.send({ sessionUpdate, messageId, content });
  }

  #showPlan({ steps }: AgentEventPayload<'turn.plan.updated'>): void {
    const entries = steps.flatMap(({ text, status, priority = 'medium' }) =>
      status === 'canceled' ? [] : [{ content: text, status, priority }],
    );
    this.send({ sessionUpdate: 'plan', entries });
  }

  #showUsage({ usedTokens, maxTokens, cost }: AgentEventPayload<'usage.observed'>): void {
    this.send({ sessionUpdate: 'usage_update', used: usedTokens, size: maxTokens, cost });
  }
}
