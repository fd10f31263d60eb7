import type { LiveSession, PromptEnding } from '../../live/index.js';
import type { PromptOptions, Session, Turn } from '../../session/index.js';
import { startTimer } from '../../support/deadline.js';
import { endingOfError, type Recorder } from '../journal/recorder.js';
import { errorOfEnding } from './endings.js';
import type { SentPrompt } from './messages.js';

/** Takes an owner's prompts into its queue and its journal, and keeps their deadlines. */
export class PromptDesk {
  /** The session for the live session to prompt. */
  readonly session: Session;
  /** Where the latest turn began, for a client that attaches in the middle of it. */
  turnStart:
    | { readonly seq: number; readonly journalId?: string; readonly transcript: Session['transcript'] }
    | undefined;
  readonly #live: LiveSession;
  readonly #recorder: Recorder;
  readonly #deadlines = new Map<string | undefined, number>();

  constructor(live: LiveSession, recorder: Recorder) {
    this.#live = live;
    this.#recorder = recorder;
    const prompt = (text: string, options: PromptOptions): Turn => this.#send(text, options);
    this.session = Object.create(recorder.session, { prompt: { value: prompt } });
    live.listen(({ type, seq }) => {
      if (type === 'prompt.started')
        this.turnStart = { seq, journalId: live.state.running?.client, transcript: this.session.transcript };
    });
  }

  /** Returns whether the prompt has to wait for others. */
  accept({ journalId, text, images, deadlineMs = Number.POSITIVE_INFINITY, ...options }: SentPrompt): boolean {
    const { journal } = this.#recorder;
    const isBehind = this.#live.state.running !== undefined;
    journal.addPrompt(journalId, text);
    try {
      const bytes = images.map((image) => Buffer.from(image, 'base64'));
      const { id, ended } = this.#live.prompt(text, { ...options, images: bytes, client: journalId });
      this.#deadlines.set(journalId, deadlineMs);
      // Once it runs, the turn has a timer of its own, and ends as expired.
      const stopTimer = startTimer(deadlineMs - Date.now(), () => {
        if (this.#live.state.running?.id !== id) void this.#live.cancel(id);
      });
      void ended.then((ending: PromptEnding) => {
        stopTimer();
        this.#deadlines.delete(journalId);
        if (ending.kind !== 'result')
          journal.end(endingOfError(journalId, errorOfEnding(ending, deadlineMs - Date.now())));
      });
      return isBehind;
    } catch (error) {
      journal.end(endingOfError(journalId, error));
      throw error;
    }
  }

  /** The live session's ID for a prompt that has not ended. */
  idOf(journalId: string): string {
    const { running, queue } = this.#live.state;
    return [running, ...queue].find((prompt) => prompt?.client === journalId)?.id ?? '';
  }

  #send(text: string, options: PromptOptions): Turn {
    const journalId = this.#live.state.running?.client;
    const deadlineMs = this.#deadlines.get(journalId) ?? Number.POSITIVE_INFINITY;
    this.#recorder.nextPromptId = journalId;
    return this.#recorder.session.prompt(text, { ...options, timeoutMs: Math.max(1, deadlineMs - Date.now()) });
  }
}
