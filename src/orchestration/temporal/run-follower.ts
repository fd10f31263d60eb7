import { type Client, type WorkflowHandle, WorkflowNotFoundError } from '@temporalio/client';
import { denialOf } from '../../conversation/request-relay.js';
import {
  type AgentRequest,
  type AgentRequestResolution,
  parseAgentRequestResolution,
} from '../../protocol/requests.js';
import { onAbort } from '../../support/deadline.js';
import type { DelegatedRunContext, DelegatedRunEnding } from '../contracts.js';
import { callServer } from './calls.js';
import { HistoryReader, type Message } from './history-reader.js';
import { ANSWER } from './wire.js';

/** The coordinator's side of one run: it reads the worker's reports, and sends answers and cancellation. */
export class RunFollower {
  readonly #client: Client;
  readonly #handle: WorkflowHandle;
  readonly #context: DelegatedRunContext;
  /** Aborts when this process stops following, which does not stop the run. */
  readonly #signal: AbortSignal;
  #claimed = false;
  #open: { readonly request: AgentRequest; asking?: AbortController } | undefined;

  constructor(client: Client, workflowId: string, context: DelegatedRunContext, signal: AbortSignal) {
    this.#client = client;
    this.#handle = client.workflow.getHandle(workflowId);
    this.#context = context;
    this.#signal = signal;
  }

  /**
   * History up to position `past` predates this coordinator. From that part, only a still open request is passed on.
   */
  async follow(past: number): Promise<DelegatedRunEnding> {
    const history = new HistoryReader(this.#client, this.#handle.workflowId);
    const unsubscribe = onAbort(this.#context.signal, () => {
      this.#close();
      this.#send(() => this.#handle.cancel());
    });
    try {
      for (let caughtUp = false; !history.ended; ) {
        for (const { position, messages } of await history.next(this.#signal)) {
          for (const message of messages) this.#hear(message, position > past);
          caughtUp = position >= past;
        }
        if (caughtUp) this.#context.setQueued(!this.#claimed);
        if (caughtUp && !history.ended) this.#ask();
      }
      return await callServer(this.#client, this.#signal, () => this.#handle.result());
    } finally {
      unsubscribe();
      this.#close();
    }
  }

  #hear(message: Message, isNews: boolean): void {
    const openId = this.#open?.request.requestId;
    if (message.kind === 'claim') this.#claimed = true;
    else if (message.kind === 'event') {
      if (isNews) this.#context.onEvent(message.event);
    } else if (message.kind === 'request') {
      // A worker sends a signal again if the server's reply was lost, so the same request can arrive twice.
      if (message.request.requestId === openId) return;
      this.#close();
      this.#open = { request: message.request };
    } else if (message.kind === 'withdrawal' || message.resolution.requestId === openId) this.#close();
  }

  #close(): void {
    this.#open?.asking?.abort();
    this.#open = undefined;
  }

  #ask(): void {
    const open = this.#open;
    if (!open || open.asking || this.#context.signal.aborted) return;
    open.asking = new AbortController();
    const { signal } = open.asking;
    void this.#decide(open.request, signal).then((resolution) => {
      if (!signal.aborted) this.#send(() => this.#handle.signal(ANSWER, resolution));
    });
  }

  async #decide(request: AgentRequest, signal: AbortSignal): Promise<AgentRequestResolution> {
    try {
      const resolution = parseAgentRequestResolution(await this.#context.onRequest(request, signal));
      if (resolution.requestId === request.requestId) return resolution;
      throw new TypeError('onRequest must answer its own request.');
    } catch (error) {
      if (!signal.aborted) this.#context.onError(error);
      return denialOf(request);
    }
  }

  #send(call: () => Promise<unknown>): void {
    callServer(this.#client, this.#signal, call).catch((error: unknown) => {
      // The run may have ended by itself meanwhile.
      if (!this.#signal.aborted && !(error instanceof WorkflowNotFoundError)) this.#context.onError(error);
    });
  }
}
