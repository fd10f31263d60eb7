import type { SessionUpdate } from '@agentclientprotocol/sdk';
import type { AgentEvent } from '../../protocol/events.js';
import { ignore } from '../../support/cleanup.js';
import type { AcpDialect } from '../dialect.js';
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
  /** Some agents replay a call as ended, and then its output. An ended item cannot change, so it waits for one update. */
  #endedTool:
    | { readonly call: Extract<SessionUpdate, { sessionUpdate: 'tool_call' }>; readonly bytes: number }
    | undefined;

  constructor(scope: SessionScope, translation: TranslationContext, onEvent: (event: AgentEvent) => void) {
    this.#scope = scope;
    this.#onEvent = onEvent;
    this.#events = new EventQueue({ sessionId: scope.identity.sessionId }, ignore);
    this.#translator = new UpdateTranslator(this.#events, translation);
  }

  receive(update: SessionUpdate, bytes: number): void {
    const ended = this.#endedTool;
    if (update.sessionUpdate === 'tool_call_update' && update.toolCallId === ended?.call.toolCallId) {
      this.#endedTool = undefined;
      this.#apply({ ...ended.call, status: 'in_progress' }, ended.bytes);
      this.#apply({ ...update, status: update.status ?? ended.call.status }, bytes);
      return;
    }
    this.#releaseEndedTool();
    if (update.sessionUpdate === 'tool_call' && (update.status === 'completed' || update.status === 'failed'))
      this.#endedTool = { call: update, bytes };
    else {
      const real = withoutInventions(update, this.#scope.settings.dialect);
      if (real) this.#apply(real, bytes);
    }
  }

  finish(): void {
    this.#releaseEndedTool();
    this.#translator.finish('completed');
    this.#flush();
  }

  #releaseEndedTool(): void {
    const ended = this.#endedTool;
    this.#endedTool = undefined;
    if (ended) this.#apply(ended.call, ended.bytes);
  }

  #apply(update: SessionUpdate, bytes: number): void {
    this.#translator.apply(update, bytes);
    if (this.#translator.retainedBytes > this.#scope.settings.limits.maxQueuedBytes) this.finish();
    else this.#flush();
  }

  #flush(): void {
    for (let output = this.#events.shift(); output; output = this.#events.shift()) this.#onEvent(output.event);
  }
}

/** Agents replay what they added for their model, such as the text of a linked file, as if somebody had said it. */
function withoutInventions(update: SessionUpdate, dialect: AcpDialect): SessionUpdate | undefined {
  if (update.sessionUpdate !== 'user_message_chunk' && update.sessionUpdate !== 'agent_message_chunk') return update;
  const { content } = update;
  const audience = content.annotations?.audience;
  if (audience?.length && !audience.includes('user')) return undefined;
  if (content.type !== 'text' || !dialect.withoutInventedText) return update;
  const speaker = update.sessionUpdate === 'user_message_chunk' ? 'user' : 'agent';
  return { ...update, content: { ...content, text: dialect.withoutInventedText(content.text, speaker) } };
}
