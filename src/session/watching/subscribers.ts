import type { Listeners } from '../../conversation/turn-contracts.js';
import { type AgentEvent, createEventOutput, type EventScope } from '../../protocol/events.js';
import { AgentOutcomeUnknownError } from '../../runtime/errors.js';
import type { Code, Warn } from '../../support/codes.js';
import { messageOf } from '../../support/errors.js';
import type { SessionTranscript } from './session-transcript.js';

export type SessionListener = (event: AgentEvent) => unknown;

/** Shows a session's events to its transcript, and then to each listener. */
export class Subscribers implements Listeners {
  readonly transcript: SessionTranscript | undefined;
  readonly #warn: Warn;
  /** A listener may be added twice, so each subscription has an object of its own. */
  readonly #subscriptions = new Set<{ readonly listener: SessionListener; hasFailed?: boolean }>();
  #hasShownAgentLoss = false;
  title: string | undefined;

  constructor(transcript: SessionTranscript | undefined, warn: Warn) {
    this.transcript = transcript;
    this.#warn = warn;
  }

  get isListening(): boolean {
    return this.#subscriptions.size > 0;
  }

  add(listener: SessionListener): () => void {
    const subscription = { listener };
    this.#subscriptions.add(subscription);
    return () => void this.#subscriptions.delete(subscription);
  }

  readonly show = (event: AgentEvent): void => {
    if (event.type === 'session.title_changed') this.title = event.payload.title ?? undefined;
    this.transcript?.add(event);
    if (this.#subscriptions.size === 0) return;
    for (const subscription of [...this.#subscriptions]) {
      const report = (error: unknown): void => {
        if (!subscription.hasFailed)
          this.#warn('listener_failed', `A listener of the session threw: ${messageOf(error)}`);
        subscription.hasFailed = true;
      };
      try {
        const result = this.#subscriptions.has(subscription) ? subscription.listener(event) : undefined;
        if (result instanceof Promise) result.catch(report);
      } catch (error) {
        report(error);
      }
    }
  };

  /** Whoever only listens has no `result` to reject, and learns of it from a warning. */
  showLoss(scope: EventScope, error?: unknown): void {
    if (error instanceof AgentOutcomeUnknownError) {
      this.#hasShownAgentLoss = true;
      this.transcript?.endTurnAsUnknown();
      this.#showWarning(scope, 'turn_outcome_unknown', error.message);
    } else {
      const cause = error === undefined ? 'It was canceled while it waited.' : messageOf(error);
      this.#showWarning(scope, 'prompt_not_sent', `A prompt was not sent. ${cause}`);
    }
  }

  /** A turn with an unknown outcome has told of the loss already. */
  showSessionLost(scope: EventScope, error: unknown): void {
    if (this.#hasShownAgentLoss) return;
    this.#hasShownAgentLoss = true;
    this.#showWarning(scope, 'session_lost', messageOf(error));
  }

  #showWarning(scope: EventScope, code: Code<'warning'>, message: string): void {
    this.show(createEventOutput(scope, 'runtime.warning', { code, message }).event);
  }
}
