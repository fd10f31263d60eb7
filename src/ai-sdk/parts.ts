import type { TranscriptEntry } from '../transcript/index.js';
import type { Decision, Part, ToolCall } from './message.js';
import { toolPart } from './tool-parts.js';

/** What the browser shows for one entry. A file change has no part, since its tool has the diffs. */
export function partsOf(entry: TranscriptEntry, decisions: ReadonlyMap<string, Decision>): Part[] {
  const id = `${entry.id}.0`;
  switch (entry.kind) {
    case 'assistant_message':
    case 'plan_text':
    case 'reasoning': {
      const { text, status, details, parentItemId } = entry;
      const state = status === 'pending' || status === 'in_progress' ? 'streaming' : 'done';
      // A sub-agent's words are not the answer.
      const isAside = entry.kind === 'reasoning' || parentItemId !== undefined;
      const words: Part = isAside ? { type: 'reasoning', id, text, state } : { type: 'text', text, state };
      return details ? details.content.flatMap((each, index) => mediaParts(`${entry.id}.${index}`, each)) : [words];
    }
    case 'user_message':
      return entry.text ? [{ type: 'steering-message', id, parts: [{ type: 'text', text: entry.text }] }] : [];
    case 'tool':
      return [toolPart(id, entry, decisions.get(entry.itemId))];
    case 'plan':
      return [{ type: 'data-plan', id, data: entry.steps }];
    case 'warning':
      return [{ type: 'data-warning', id, data: { code: entry.code, message: entry.message } }];
    default:
      return [];
  }
}

/** A resource is only named, so that no address of the agent's choice is loaded. */
function mediaParts(id: string, content: ToolCall['content'][number]): Part[] {
  if (content.type === 'resource')
    return [{ type: 'data-attachment', id, data: { name: content.name ?? content.uri } }];
  if (content.type !== 'image' && content.type !== 'audio') return [];
  return [{ type: 'file', mediaType: content.mediaType, url: `data:${content.mediaType};base64,${content.data}` }];
}
