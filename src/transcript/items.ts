import type { AgentEvent, AgentStreamKind } from '../protocol/events.js';
import type { AgentItem } from '../protocol/items.js';
import { addEntry, appendText, findEntry, type ItemEntry, replaceEntry } from './entries.js';
import type { ItemContent, Scope, Transcript } from './types.js';

const KIND_OF_ITEM = new Map<AgentItem['itemKind'], ItemContent['kind']>([
  ['user_message', 'user_message'],
  ['assistant_message', 'assistant_message'],
  ['reasoning', 'reasoning'],
  ['plan', 'plan_text'],
  ['command_execution', 'tool'],
  ['mcp_tool_call', 'tool'],
  ['dynamic_tool_call', 'tool'],
  ['file_change', 'file_change'],
]);

const KIND_OF_STREAM = new Map<AgentStreamKind, ItemContent['kind']>([
  ['assistant_text', 'assistant_message'],
  ['reasoning_text', 'reasoning'],
  ['reasoning_summary', 'reasoning'],
  ['plan_text', 'plan_text'],
  ['command_output', 'tool'],
  ['file_change_output', 'file_change'],
]);

export function applySnapshot(
  transcript: Transcript,
  event: AgentEvent<'item.started' | 'item.updated' | 'item.completed'>,
): Transcript {
  const { itemKind, ...item } = event.payload;
  const kind = KIND_OF_ITEM.get(itemKind);
  if (!kind) return transcript;
  // The table pairs each kind with the items that have its details, which the compiler cannot see.
  const content = { ...item, kind, text: '' } as ItemContent;
  const old = event.type === 'item.started' ? undefined : findItem(transcript, event, item.itemId);
  return old ? replaceEntry(transcript, old, content) : addEntry(transcript, event, content);
}

export function applyDelta(transcript: Transcript, event: AgentEvent<'content.delta'>): Transcript {
  const { itemId, streamKind, delta } = event.payload;
  const kind = KIND_OF_STREAM.get(streamKind);
  // The text of a user's message has the stream kind `unknown`.
  if (!kind && streamKind !== 'unknown') return transcript;
  const entry = findItem(transcript, event, itemId);
  if (entry) return appendText(transcript, entry, delta);
  if (!kind) return transcript;

  // The item's start was missed or dropped. The rest of its text is still worth showing.
  const started = addEntry(transcript, { ...event, truncated: true }, { kind, itemId, status: 'unknown', text: '' });
  return appendText(started, started.entries.at(-1) as ItemEntry, delta);
}

function findItem(transcript: Transcript, scope: Scope, itemId: string): ItemEntry | undefined {
  return findEntry(transcript, scope, (entry): entry is ItemEntry => 'itemId' in entry && entry.itemId === itemId);
}
