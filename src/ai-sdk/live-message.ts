import type { Approval, Settlement } from '../live/index.js';
import type { AgentEvent, ChangedFile } from '../session/index.js';
import type { Code } from '../support/codes.js';
import {
  emptyTranscript,
  endTurnAsUnknown,
  reduceTranscript,
  type Transcript,
  type TranscriptEntry,
} from '../transcript/index.js';
import {
  type ChatMessage,
  type Decision,
  type Ending,
  type Part,
  type Subject,
  toMessage,
  type View,
  type ViewSource,
} from './message.js';
import { partsOf } from './parts.js';
import { type Asking, askingPart, callOf, toAsking, withinCopy } from './tool-parts.js';

const MAX_MESSAGE_CHARACTERS = 4 * 2 ** 20;
const MAX_LISTED_FILES = 1000;
const MAX_PATCH_CHARACTERS = 256 * 1024;
/** Tabs that joined at different moments have different views of one approval. */
const MAX_ASKING_VIEWS = 4;
const TRUNCATED: Part = {
  type: 'data-warning',
  id: 'truncated',
  data: { code: 'message_truncated', message: 'This answer is too large to keep whole, so parts of it are missing.' },
};

/**
 * The assistant's message of one turn. It is a state and not a log: each stream sends what its browser lacks, so a
 * slow one costs no memory here.
 */
export class LiveMessage implements ViewSource {
  readonly id = crypto.randomUUID();
  readonly #listeners = new Set<() => void>();
  /** By the ID of the tool's item. */
  readonly #decisions = new Map<string, Decision>();
  readonly #rendered = new WeakMap<TranscriptEntry, Part[]>();
  #transcript = emptyTranscript({ maxCharacters: MAX_MESSAGE_CHARACTERS });
  #lastEvent: AgentEvent | undefined;
  /** The browser sees one at a time, though delegates may ask at once. */
  #waiting: Asking[] = [];
  #askingViews: View[] = [];
  #changes: Part | undefined;
  #ending: Ending | undefined;
  #view: View | undefined;
  changeCount = 0;
  /** Where the agent works, if that is a private copy. */
  copyFolder: string | undefined;

  get asking(): Asking | undefined {
    return this.#waiting[0];
  }

  add(event: AgentEvent): void {
    this.#lastEvent = event;
    this.#transcript = reduceTranscript(this.#transcript, event);
    this.#changed();
  }

  warn(code: Code<'warning'>, message: string): void {
    this.#addOwn({ type: 'runtime.warning', payload: { code, message } });
  }

  ask(approval: Approval): void {
    this.#waiting.push(toAsking(approval));
    this.#showAsking();
  }

  settle(id: string, { by, approved, reason }: Settlement): void {
    const subject = this.#waiting.find((asking) => asking.id === id)?.subject;
    this.#waiting = this.#waiting.filter((asking) => asking.id !== id);
    if (subject && by !== 'withdrawal') {
      this.#decisions.set(subject.itemId, { id, approved, reason });
      const tool = this.#findTool(subject);
      if (tool) this.#rendered.delete(tool);
    }
    this.#showAsking();
  }

  showChanges(all: readonly ChangedFile[], patch = ''): void {
    const changes = all.slice(0, MAX_LISTED_FILES);
    const omitted = all.length - changes.length || undefined;
    const shown = patch && patch.length <= MAX_PATCH_CHARACTERS ? patch : undefined;
    this.#changes = { type: 'data-changes', id: 'changes', data: { changes, patch: shown, omitted } };
    this.#changed();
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

  /** What a browser has whose message is of this revision, if a new stream can go on from there. */
  viewAt(revision: unknown): View | undefined {
    const view = this.#askingViews.find(({ metadata }) => metadata.revision === revision);
    // The SDK cannot add to a text that an earlier stream began.
    const hasOpenText = view && [...view.parts.values()].some((part) => 'state' in part && part.state === 'streaming');
    return hasOpenText ? undefined : view;
  }

  viewIfEnded(ending: Ending): View {
    const parts = this.#render(endTurnAsUnknown(this.#transcript));
    return { id: this.id, parts, metadata: { ...ending, ...this.#metadata() }, stage: 'over' };
  }

  /** What the store holds during a turn is what will be true if this process dies. */
  asInterrupted(): ChatMessage {
    return toMessage(this.viewIfEnded({ outcome: 'unknown' }));
  }

  #openView(): View {
    const { id, asking } = this;
    const parts = this.#render(this.#transcript);
    if (!asking) return { id, parts, metadata: this.#metadata(), stage: 'running' };

    const key = `${this.#findTool(asking.subject)?.id ?? asking.id}.0`;
    parts.set(key, withinCopy(askingPart(key, asking), this.copyFolder));
    const view: View = { id, parts, metadata: { ...this.#metadata(), revision: this.changeCount }, stage: 'asking' };
    this.#askingViews = [...this.#askingViews, view].slice(-MAX_ASKING_VIEWS);
    return view;
  }

  /** The SDK merges metadata, so a revision that no longer holds must be overwritten. */
  #metadata(): View['metadata'] {
    return { context: this.#transcript.usage, ...(this.#askingViews.length > 0 && { revision: 0 }) };
  }

  #showAsking(): void {
    if (this.asking) this.#announce(this.asking.subject);
    this.#changed();
  }

  #render({ entries, dropped }: Transcript): Map<string, Part> {
    const parts = new Map<string, Part>();
    for (const entry of entries) {
      const own =
        this.#rendered.get(entry) ?? partsOf(entry, this.#decisions).map((part) => withinCopy(part, this.copyFolder));
      this.#rendered.set(entry, own);
      for (const [index, part] of own.entries()) parts.set(`${entry.id}.${index}`, part);
    }
    if (dropped.entries > 0 || entries.some(({ truncated }) => truncated)) parts.set('truncated', TRUNCATED);
    if (this.#changes) parts.set('changes', this.#changes);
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
    this.changeCount++;
    for (const listener of this.#listeners) listener();
  }
}
