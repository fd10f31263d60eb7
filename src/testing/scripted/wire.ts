import { ReadableStream, WritableStream } from 'node:stream/web';
import type { AgentApp, AgentConnection, AnyMessage } from '@agentclientprotocol/sdk';
import { ignore } from '../../support/cleanup.js';
import { type Deferred, deferred } from '../../support/deferred.js';
import type { ExitStatus } from '../../support/errors.js';
import { frameOf, type Stdio, type WireMessage } from '../peer/stdio.js';

// Raw output is wrapped in this notification and sent through the SDK's write queue, so that it stays in order.
const RAW = 'acp-host/raw';

type Id = WireMessage['id'];

/** Connects the official SDK's agent side to stdio, and lets a script send raw output that the SDK never would. */
export class Wire {
  readonly connection: AgentConnection;
  readonly #stdio: Stdio;
  /** The host's requests that have no response yet. */
  readonly #unanswered = new Map<Id, Deferred<void>>();
  readonly #answeredRaw = new Set<Id>();
  readonly #sentBySdk = new Set<Id>();
  #lastToolNumber = 0;

  constructor(app: AgentApp, stdio: Stdio) {
    this.#stdio = stdio;
    this.connection = app.connect({
      readable: ReadableStream.from(this.#read()),
      writable: new WritableStream({ write: (message: WireMessage) => this.#write(message) }),
    });
  }

  raw(data: string | Uint8Array | readonly WireMessage[]): Promise<void> {
    if (typeof data === 'string' || data instanceof Uint8Array) return this.#enqueue(() => this.#stdio.stdout(data));
    for (const { id, method } of data) if (method === undefined && this.#unanswered.has(id)) this.#answeredRaw.add(id);
    return this.raw(data.map(frameOf).join(''));
  }

  stderr(text: string): void {
    this.#stdio.stderr(text);
  }

  exit(status: ExitStatus): Promise<void> {
    return this.#enqueue(async () => {
      await this.#stdio.exit(status);
      this.connection.close();
    });
  }

  /** Resolves when the response to this request has been written. */
  async answered(id: Id): Promise<void> {
    await this.#unanswered.get(id)?.promise;
  }

  nextToolId(): string {
    return `tool-${++this.#lastToolNumber}`;
  }

  #enqueue(run: () => Promise<void>): Promise<void> {
    return handled(this.connection.client.notify(RAW, run));
  }

  async *#read(): AsyncGenerator<AnyMessage> {
    for await (const message of this.#stdio.messages) {
      // The SDK would log an error for the response to a raw request, which it did not send.
      if (message.method === undefined && !this.#sentBySdk.delete(message.id)) continue;
      if (message.method !== undefined && 'id' in message) this.#unanswered.set(message.id, deferred());
      yield message as AnyMessage;
    }
  }

  async #write(message: WireMessage): Promise<void> {
    const { id, method, params } = message;
    if (method === RAW && typeof params === 'function') return params();
    if (method !== undefined) {
      if (id !== undefined) this.#sentBySdk.add(id);
      return this.#stdio.stdout(frameOf(message));
    }
    if (!this.#answeredRaw.delete(id)) await this.#stdio.stdout(frameOf(message));
    this.#unanswered.get(id)?.resolve();
    this.#unanswered.delete(id);
  }
}

/** Sends fail once the host has gone. A script that awaits one gets the error; otherwise it must not go unhandled. */
export function handled<T>(sending: Promise<T>): Promise<T> {
  sending.catch(ignore);
  return sending;
}
