import type { AgentEvent } from '../protocol/events.js';
import { emptyTranscript } from './empty.js';
import { unsharedLists } from './entries.js';
import { endTurnAsUnknown, reduceTranscript } from './reduce.js';
import type { Transcript } from './types.js';

/** Keeps a transcript up to date. Its list of entries is copied once for each reading, not once for each event. */
export class TranscriptRecorder {
  #transcript: Transcript;

  constructor(limits: Partial<Transcript['limits']>) {
    this.#transcript = emptyTranscript(limits);
  }

  read(): Transcript {
    unsharedLists.delete(this.#transcript.entries);
    return this.#transcript;
  }

  add(event: AgentEvent): void {
    if (!unsharedLists.has(this.#transcript.entries)) {
      this.#transcript = { ...this.#transcript, entries: this.#transcript.entries.slice() };
      unsharedLists.add(this.#transcript.entries);
    }
    this.#transcript = reduceTranscript(this.#transcript, event);
  }

  endTurnAsUnknown(): void {
    this.#transcript = endTurnAsUnknown(this.#transcript);
  }
}
