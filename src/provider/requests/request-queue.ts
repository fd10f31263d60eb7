import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { AgentEventPayload } from '../../protocol/events.js';
import {
  type AgentRequest,
  type AgentRequestReceipt,
  type AgentRequestResolution,
  requestUnavailableReceipt,
} from '../../protocol/requests.js';
import type { AgentProviderResolveRequestInput } from '../../runtime/session-contracts.js';
import { AcpRpcError } from '../../transport/errors.js';
import type { AcpReverseRequest } from '../../transport/methods.js';
import { OpenRequest } from '../../transport/open-request.js';
import type { EventSink } from '../turn/event-queue.js';

/** One stage of something that the agent waits for. */
export interface Question<Response> {
  /** What the agent is told if the turn stops first. */
  readonly unanswered: Response;
  ask(requestId: string): AgentRequest;
  /** Takes in news of a tool call. Returns whether the question is now a different one. */
  revise?(update: ToolCallUpdate, bytes: number): boolean;
  answer(resolution: AgentRequestResolution): { response: Response } | { next: Question<Response> };
}

interface Waiter {
  question: Question<unknown>;
  readonly bytes: number;
  respond(response: unknown): void;
}

type Reason = AgentEventPayload<'request.unavailable'>['reason'];

/** Offers a turn's requests one at a time, in the order that they came. Each gets exactly one response. */
export class RequestQueue {
  readonly #sink: EventSink;
  readonly #nextId: (kind: string) => string;
  readonly #waiters = new Set<Waiter>();
  #offer: { readonly waiter: Waiter; readonly requestId: string } | undefined;
  #closed = false;
  bytes = 0;

  constructor(sink: EventSink, nextId: (kind: string) => string) {
    this.#sink = sink;
    this.#nextId = nextId;
  }

  get size(): number {
    return this.#waiters.size;
  }

  add<Response>(question: Question<Response>, request: AcpReverseRequest): Promise<Response> {
    const { bytes } = request;
    if (this.#closed) return Promise.resolve(question.unanswered);
    return new Promise((resolve, reject) => {
      const waiter: Waiter = { question, bytes, respond: resolve as Waiter['respond'] };
      OpenRequest.onAbort(request, (reason) => {
        reject(reason);
        if (reason instanceof AcpRpcError) this.#withdraw(waiter);
        else this.close('turn_ended');
      });
      this.#waiters.add(waiter);
      this.bytes += bytes;
      if (!this.#offer) this.#offerNext();
    });
  }

  resolve({ resolution, onProviderExecutionStarted }: AgentProviderResolveRequestInput): AgentRequestReceipt {
    if (this.#offer?.requestId !== resolution.requestId) return requestUnavailableReceipt();
    onProviderExecutionStarted?.();
    // That callback is the host's. It may have canceled the turn, or read on to a different request.
    if (this.#offer?.requestId !== resolution.requestId) return requestUnavailableReceipt();

    const { waiter } = this.#offer;
    const outcome = waiter.question.answer(resolution);
    if ('next' in outcome) waiter.question = outcome.next;
    else {
      this.#remove(waiter);
      waiter.respond(outcome.response);
    }
    this.#moveOn();
    return { status: 'delivered' };
  }

  /** An answer covers what was shown. So an open question that has changed is withdrawn, and asked again. */
  revise(update: ToolCallUpdate, bytes: number): void {
    for (const waiter of this.#waiters) {
      if (waiter.question.revise?.(update, bytes)) this.#takeBackOffer(waiter);
    }
  }

  /** Answers everything that waits, and all that comes later, as canceled. Some agents do not end a turn until then. */
  close(reason: Reason): void {
    this.#closed = true;
    for (const waiter of this.#waiters) {
      this.#remove(waiter);
      waiter.respond(waiter.question.unanswered);
    }
    if (!this.#offer) return;
    this.#sink.emit('request.unavailable', { requestId: this.#offer.requestId, reason });
    this.#offer = undefined;
  }

  #withdraw(waiter: Waiter): void {
    this.#remove(waiter);
    this.#takeBackOffer(waiter);
  }

  #takeBackOffer(waiter: Waiter): void {
    if (this.#offer?.waiter !== waiter) return;
    this.#sink.emit('request.unavailable', { requestId: this.#offer.requestId, reason: 'withdrawn' });
    this.#moveOn();
  }

  #remove(waiter: Waiter): void {
    if (this.#waiters.delete(waiter)) this.bytes -= waiter.bytes;
  }

  #moveOn(): void {
    this.#offer = undefined;
    this.#sink.emit('turn.state_changed', { state: 'running' });
    this.#offerNext();
  }

  #offerNext(): void {
    const waiter = this.#waiters.values().next().value;
    if (!waiter) return;
    const requestId = this.#nextId('request');
    this.#offer = { waiter, requestId };
    this.#sink.emit('request.opened', { request: waiter.question.ask(requestId) });
    this.#sink.emit('turn.state_changed', { state: 'waiting_for_request', requestId });
  }
}
