import { type AgentEvent, createEventOutput } from '../../protocol/events.js';
import type { AgentInputPart } from '../../protocol/input.js';
import type { AgentContent } from '../../protocol/items.js';
import { TranscriptRecorder } from '../../transcript/recorder.js';

export interface SentPrompt {
  readonly turnId: string;
  readonly text: string;
  /** What went with the text. */
  readonly media: readonly AgentContent[];
}

/** A session's transcript. It also has the prompts, which are not events. */
export class SessionTranscript extends TranscriptRecorder {
  #prompt: SentPrompt | undefined;

  /** The prompt becomes the first entry of the turn that starts next. */
  expect(prompt: SentPrompt): void {
    this.#prompt = prompt;
  }

  override add(event: AgentEvent): void {
    super.add(event);
    if (event.type !== 'turn.started' || !this.#prompt || this.#prompt.turnId !== event.turnId) return;
    const { text, media } = this.#prompt;
    const item = { itemId: `prompt:${event.turnId}`, itemKind: 'user_message', status: 'completed' } as const;
    this.#prompt = undefined;
    super.add(
      createEventOutput(event, 'item.started', {
        ...item,
        ...(media.length > 0 && { details: { content: [...media] } }),
      }).event,
    );
    if (text)
      super.add(
        createEventOutput(event, 'content.delta', { itemId: item.itemId, streamKind: 'unknown', delta: text }).event,
      );
  }
}

export function mediaOf(parts: readonly AgentInputPart[]): AgentContent[] {
  return parts.flatMap((part): AgentContent[] => {
    if (part.type === 'text' && part.file) return [{ type: 'resource', uri: part.file.uri, name: part.text }];
    if (part.type !== 'image' || part.source.type !== 'base64') return [];
    return [{ type: 'image', mediaType: part.source.mediaType, data: part.source.data }];
  });
}
