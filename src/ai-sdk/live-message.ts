import type { AgentEvent } from '../session/index.js';
import type { Code } from '../support/codes.js';
import {
  emptyTranscript,
  endTurnAsUnknown,
  reduceTranscript,
  type Transcript,
  type TranscriptEntry,
} from '../transcript/index.js';
import type { Decision, Ending, Part, Question, Subject, View, ViewSource } from './message.js';
import { partsOf } from './parts.js';
import { askingPart, callOf, isUnfinished } from './tool-parts.js';

const MAX_MESSAGE_CHARACTERS = 4 * 2 ** 20;
const TRUNCATED: Part = {
  type: 'data-warning',
  id: 'truncated',
  data: { code: 'message_truncated', message: 'This answer is too large to keep whole, so parts of it are missing.' },
};

export interface Asking {
  readonly id: string;
  readonly subject: Subject;
  readonly question: Question;
}

/**
 * The assistant's message of one turn. It is a state and not a log: each stream sends what its browser lacks, so a
 * slow one costs no memory here.
 */
export class LiveMessage implements ViewSource {
  readonly id = crypto.randomUUID();
  readonly #listeners = new Set<() => void>();
  /** By the ID of the tool's item. */
  readonly #decisions = new Map<string, Decision>();
  #rendered = new WeakMap<TranscriptEntry, Part[]>();
  #transcript = emptyTranscript({ maxCharacters: MAX_MESSAGE_CHARACTERS });
  #lastEvent: AgentEvent | undefined;
  #asking: Asking | undefined;
  #ending: Ending | undefined;
  #view: View | undefined;

  add(event: AgentEvent): void {
    this.#lastEvent = event;
    this.#transcript = reduceTranscript(this.#transcript, event);
    this.#changed();
  }

  warn(code: Code<'warning'>, message: string): void {
    this.#addOwn({ type: 'runtime.warning', payload: { code, message } });
  }

  /** Shows the approval that is open now, if any. */
  ask(asking: Asking | undefined): void {
    this.#asking = asking;
    if (asking) this.#announce(asking.subject);
    this.#changed();
  }

  decide({ subject }: Asking, decision: Decision): void {
    this.#decisions.set(subject.itemId, decision);
    this.#rendered = new WeakMap();
  }

  end(ending: Ending): void {
    this.#ending = ending;
    this.#changed();
  }

  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  view(): View {
    this.#view ??= this.#ending ? this.viewIfEnded(this.#ending) : this.#openView();
    return this.#view;
  }

  viewIfEnded(ending: Ending): View {
    const parts = this.#render(endTurnAsUnknown(this.#transcript));
    return { id: this.id, parts, metadata: { ...ending, context: this.#transcript.usage }, stage: 'over' };
  }

  #openView(): View {
    const view = { id: this.id, parts: this.#render(this.#transcript), metadata: { context: this.#transcript.usage } };
    if (!this.#asking) return { ...view, stage: 'running' };

    // The SDK holds an answer back while any other tool part is unfinished, so such tools travel as data meanwhile.
    for (const [key, part] of view.parts) {
      if (part.type === 'dynamic-tool' && isUnfinished(part))
        view.parts.set(key, { type: 'data-tool', id: key, data: part });
    }
    const key = `${this.#findTool(this.#asking.subject)?.id ?? this.#asking.id}.0`;
    view.parts.set(key, askingPart(key, this.#asking));
    return { ...view, stage: 'asking' };
  }

  #render({ entries, dropped }: Transcript): Map<string, Part> {
    const parts = new Map<string, Part>();
    for (const entry of entries) {
      const own = this.#rendered.get(entry) ?? partsOf(entry, this.#decisions);
      this.#rendered.set(entry, own);
      for (const [index, part] of own.entries()) parts.set(`${entry.id}.${index}`, part);
    }
    if (dropped.entries > 0 || entries.some(({ truncated }) => truncated)) parts.set('truncated', TRUNCATED);
    return parts;
  }

  /** A delegate's tools are not among the session's events, and an approval needs a part to stay in. */
  #announce(subject: Subject): void {
    if (this.#findTool(subject)) return;
    const { itemId, title } = subject;
    const payload = {
      itemId,
      title,
      itemKind: 'dynamic_tool_call',
      status: 'pending',
      details: callOf(subject),
    } as const;
    this.#addOwn({ type: 'item.started', payload });
  }

  #findTool({ itemId }: Subject): TranscriptEntry | undefined {
    return this.#transcript.entries.findLast((entry) => entry.kind === 'tool' && entry.itemId === itemId);
  }

  #addOwn(own: Pick<AgentEvent, 'type' | 'payload'>): void {
    this.add({ ...this.#lastEvent, ...own } as AgentEvent);
  }

  #changed(): void {
    this.#view = undefined;
    for (const listener of this.#listeners) listener();
  }
}
