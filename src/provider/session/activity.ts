import type { SessionUpdate } from '@agentclientprotocol/sdk';
import { type AgentEvent, createEventOutput } from '../../protocol/events.js';
import { AgentProviderContractError } from '../../runtime/errors.js';
import { ignore } from '../../support/cleanup.js';
import { onAbort } from '../../support/deadline.js';
import { SingleConsumer } from '../../support/single-consumer.js';
import { EventQueue } from '../turn/event-queue.js';
import type { TranslationContext } from '../turn/tool-call.js';
import { UpdateTranslator } from '../turn/translator.js';
import type { SessionScope } from './scope.js';

const MAX_EVENTS = 1024;

/** What the agent says between turns. Nobody need watch, so the oldest is dropped, and the agent is never held back. */
export class Activity {
  readonly translator: UpdateTranslator;
  readonly #scope: SessionScope;
  readonly #events: EventQueue;
  readonly #watcher = new SingleConsumer(() => {
    const { providerKey } = this.#scope.settings;
    return new AgentProviderContractError(providerKey, 'concurrent_operation', 'Activity has one watcher at a time.');
  });
  #dropped = 0;

  constructor(scope: SessionScope, translation: TranslationContext) {
    this.#scope = scope;
    this.#events = new EventQueue({ sessionId: scope.identity.sessionId }, ignore);
    this.translator = new UpdateTranslator(this.#events, translation);
  }

  receive(update: SessionUpdate, bytes: number): void {
    this.translator.apply(update, bytes);
    this.charge(bytes);
  }

  charge(bytes: number): void {
    const events = this.#events;
    const maxBytes = this.#scope.settings.limits.maxQueuedBytes / 2;
    if (this.translator.retainedBytes > maxBytes) this.translator.finish('completed');
    events.charge(bytes);
    while (events.length > MAX_EVENTS || (events.length > 1 && events.bytes > maxBytes)) {
      events.shift();
      this.#dropped++;
    }
  }

  /** A turn begins, and takes all that the agent says from now on. */
  yieldToTurn(): void {
    this.translator.finish('completed');
    this.charge(0);
  }

  /** A watcher gets what is left, and then the error if the session was lost. */
  end(ending: { error?: unknown }): void {
    this.translator.forget();
    this.#events.end(ending);
  }

  async *watch(signal: AbortSignal | undefined): AsyncGenerator<AgentEvent> {
    const { identity } = this.#scope;
    this.#watcher.claim();
    const unsubscribe = onAbort(signal, () => this.#events.releasePuller());
    try {
      while (!signal?.aborted) {
        if (this.#dropped > 0) {
          const message = `${this.#dropped} events between turns were dropped, because nobody read them in time.`;
          this.#dropped = 0;
          yield createEventOutput({ sessionId: identity.sessionId }, 'runtime.warning', {
            code: 'activity_dropped',
            message,
          }).event;
          continue;
        }
        const pull = await this.#events.pull();
        if (pull.done) return;
        yield pull.value.event;
      }
    } finally {
      unsubscribe();
      this.#watcher.release();
    }
  }
}
