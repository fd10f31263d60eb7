import { setTimeout as sleep } from 'node:timers/promises';
import { ignore } from '../support/cleanup.js';
import { chunksBetween, openingChunks } from './chunks.js';
import type { View, ViewSource } from './message.js';

/** Changes within this time travel together, which bounds what a flood costs the server and the page. */
const FLUSH_INTERVAL_MS = 25;
/** Proxies drop a connection that is silent for long, and a dead one is noticed only by writing to it. */
const KEEP_ALIVE_MS = 15_000;
const BATCH_CHARACTERS = 256 * 1024;
const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-accel-buffering': 'no',
  'x-vercel-ai-ui-message-stream': 'v1',
};

/** What one response is to send. */
export interface Reply {
  readonly source: ViewSource;
  /** What the browser has already. Without it, the message is sent from its start. */
  readonly known?: View;
  readonly lateApprovalIds?: readonly string[];
}

/** Makes a view into what one page can take. */
export type Adapter = (view: View) => View;

/** The open responses. Each sends a message as fast as its own browser reads. */
export class Streams {
  readonly #maxPerUser: number;
  readonly #byUser = new Map<string, Set<MessageStream>>();

  constructor(maxPerUser: number) {
    this.#maxPerUser = maxPerUser;
  }

  respond(user: string, reply: Reply, adapt: Adapter): Response {
    const open = this.#byUser.get(user) ?? new Set();
    const stream = new MessageStream(reply, adapt, () => {
      if (open.delete(stream) && open.size === 0) this.#byUser.delete(user);
    });
    this.#byUser.set(user, open.add(stream));
    // The oldest is the most likely to be dead, and dead ones must not lock their user out.
    if (open.size > this.#maxPerUser) open.values().next().value?.evict();
    return new Response(new ReadableStream(stream, { highWaterMark: 0 }), { headers: HEADERS });
  }
}

class MessageStream {
  readonly #onEnd: () => void;
  readonly #unwatch: () => void;
  #batches: AsyncGenerator<string> | undefined;
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  #wake = ignore;

  constructor(reply: Reply, adapt: Adapter, onEnd: () => void) {
    this.#onEnd = onEnd;
    this.#unwatch = reply.source.watch(() => this.#wake());
    this.#batches = this.#follow(reply, adapt);
  }

  start(controller: ReadableStreamDefaultController<Uint8Array>): void {
    this.#controller = controller;
  }

  async pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const next = await this.#batches?.next();
    if (!next || !this.#batches) return;
    if (!next.done) return controller.enqueue(Buffer.from(next.value));
    controller.close();
    this.cancel();
  }

  cancel(): void {
    this.#batches = undefined;
    this.#unwatch();
    this.#wake();
    this.#onEnd();
  }

  evict(): void {
    this.cancel();
    this.#controller?.enqueue(Buffer.from(toEvent({ type: 'error', errorText: 'Too many tabs are open. Reload.' })));
    this.#controller?.close();
  }

  async *#follow({ source, known, lateApprovalIds = [] }: Reply, adapt: Adapter): AsyncGenerator<string> {
    let batch = [...openingChunks(source.view(), lateApprovalIds)].map(toEvent).join('');
    for (let sent = known && adapt(known); ; batch = '') {
      const view = source.view();
      for (const chunk of chunksBetween(sent, adapt(view))) {
        batch += toEvent(chunk);
        if (batch.length < BATCH_CHARACTERS) continue;
        yield batch;
        batch = '';
      }
      // The SDK posts the answer to an approval only after the stream has ended.
      if (view.stage !== 'running') return yield `${batch}data: [DONE]\n\n`;
      sent = view;
      if (batch) yield batch;
      await sleep(FLUSH_INTERVAL_MS);
      while (this.#batches && source.view() === sent) if (!(await this.#nextChange())) yield ':\n\n';
      if (!this.#batches) return;
    }
  }

  /** Resolves to false if nothing has changed for a while. */
  #nextChange(): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, KEEP_ALIVE_MS, false);
      this.#wake = () => {
        this.#wake = ignore;
        clearTimeout(timer);
        resolve(true);
      };
    });
  }
}

function toEvent(chunk: object): string {
  return `data: ${JSON.stringify(chunk)}\n\n`;
}
