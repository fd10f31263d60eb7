import { TurnSummary } from '../../conversation/turn-result.js';
import type { PromptEnding } from '../../live/index.js';
import type { AgentEvent, Turn, TurnResult } from '../../session/index.js';
import { ignore } from '../../support/cleanup.js';
import { deferred } from '../../support/deferred.js';
import { errorOfEnding } from './endings.js';
import { EventQueue } from './event-queue.js';
import type { OwnerLink } from './owner-link.js';

/** A turn that an owner runs, in the shape of one that runs here. */
export class RemoteTurn implements Turn {
  readonly journalId: string;
  readonly events = new EventQueue();
  readonly #link: OwnerLink;
  readonly #deadlineMs: number;
  readonly #summary: TurnSummary;
  readonly #ended = deferred<{ result: TurnResult } | { error: unknown }>();
  readonly #onItsWay = deferred();
  #startedAt: number | undefined;
  readonly result: Promise<TurnResult> = this.#ended.promise.then((end) =>
    'result' in end ? end.result : Promise.reject(end.error),
  );
  /** Resolves once the agent has the prompt, or it is in the queue. Rejects if it ended before that. */
  readonly onItsWay: Promise<unknown> = Promise.race([this.#onItsWay.promise, this.result]);

  constructor(link: OwnerLink, journalId: string, deadlineMs = Number.POSITIVE_INFINITY) {
    this.#link = link;
    this.journalId = journalId;
    this.#deadlineMs = deadlineMs;
    this.#summary = new TurnSummary(link.greeting.binding.cwd);
    this.onItsWay.catch(ignore);
  }

  get soFar(): Turn['soFar'] {
    const durationMs = this.#startedAt === undefined ? 0 : Date.now() - this.#startedAt;
    return { ...this.#summary.report(), durationMs };
  }

  /** If the owner has gone, `result` says so. */
  cancel(): Promise<void> {
    return this.#link.call('cancel', this.journalId).catch(ignore);
  }

  steer(text: string): Promise<boolean> {
    return this.#link.call('steer', { journalId: this.journalId, text });
  }

  [Symbol.asyncIterator](): AsyncIterator<AgentEvent> {
    return this.events[Symbol.asyncIterator]();
  }

  markOnItsWay(): void {
    this.#onItsWay.resolve();
  }

  hear(event: AgentEvent): Promise<void> | undefined {
    this.#startedAt ??= Date.now();
    this.markOnItsWay();
    this.#summary.observe(event);
    return this.events.push(event);
  }

  end(ending: PromptEnding, stderr?: string): void {
    if (ending.kind === 'result') {
      this.#ended.resolve(ending);
      this.events.end();
    } else this.fail(errorOfEnding(ending, this.#deadlineMs - Date.now(), stderr));
  }

  fail(error: unknown): void {
    this.#ended.resolve({ error });
    this.events.end(error);
  }
}
