import type { AgentEvent } from '../protocol/events.js';
import { emptyTranscript } from './empty.js';
import { withOwnEntries } from './entries.js';
import { applyEvent, endTurnAsUnknown } from './reduce.js';
import type { Transcript } from './types.js';

/** Keeps a transcript up to date. Its list of entries is copied once for each reading, not once for each event. */
export class TranscriptRecorder {
  #transcript: Transcript;
  #isShared = true;

  constructor(limits: Partial<Transcript['limits']>) {
    this.#transcript = emptyTranscript(limits);
  }

  read(): Transcript {
    this.#isShared = true;
    return this.#transcript;
  }

  add(event: AgentEvent): void {
    this.#transcript = applyEvent(this.#isShared ? withOwnEntries(this.#transcript) : this.#transcript, event);
    this.#isShared = false;
  }

  endTurnAsUnknown(): void {
    this.#transcript = endTurnAsUnknown(this.#transcript);
  }
}
