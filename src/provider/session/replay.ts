import type { SessionUpdate } from '@agentclientprotocol/sdk';
import type { AgentEvent } from '../../protocol/events.js';
import { ignore } from '../../support/cleanup.js';
import { EventQueue } from '../turn/event-queue.js';
import type { TranslationContext } from '../turn/tool-call.js';
import { UpdateTranslator } from '../turn/translator.js';
import type { SessionScope } from './scope.js';

/** Turns the history that an agent replays into events, and hands each on at once. They belong to no turn. */
export class Replay {
  readonly #scope: SessionScope;
  readonly #onEvent: (event: AgentEvent) => void;
  readonly #events: EventQueue;
  readonly #translator: UpdateTranslator;

  constructor(scope: SessionScope, translation: TranslationContext, onEvent: (event: AgentEvent) => void) {
    this.#scope = scope;
    this.#onEvent = onEvent;
    this.#events = new EventQueue({ sessionId: scope.identity.sessionId }, ignore);
    this.#translator = new UpdateTranslator(this.#events, translation);
  }

  receive(update: SessionUpdate, bytes: number): void {
    const { dialect, limits } = this.#scope.settings;
    const said = update.sessionUpdate === 'user_message_chunk' ? update.content : undefined;
    if (said?.type === 'text' && dialect.isInventedUserMessage?.(said.text)) return;
    this.#translator.apply(update, bytes);
    if (this.#translator.retainedBytes > limits.maxQueuedBytes) this.finish();
    else this.#flush();
  }

  finish(): void {
    this.#translator.finish('completed');
    this.#flush();
  }

  #flush(): void {
    for (let output = this.#events.shift(); output; output = this.#events.shift()) this.#onEvent(output.event);
  }
}
