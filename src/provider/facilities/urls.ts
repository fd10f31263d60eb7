import type * as acp from '@agentclientprotocol/sdk';
import { ignore } from '../../support/cleanup.js';
import type { Warn } from '../../support/codes.js';
import { onAbort, settlesWithin, untilAborted } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import type { ProviderSettings } from '../options.js';
import type { AcpInteractionContext, AcpUrlLease, AcpUrlRequest } from './contracts.js';
import { atCapacity, invalidParams } from './host-calls.js';
import { type Held, Leases } from './leases.js';

export type UrlParams = acp.ElicitationUrlMode & { message: string };
type Decision = Awaited<AcpUrlLease['decision']>;

// A person judges the URL by how it looks, so it may hold nothing that hides or reorders its text.
const PLAIN_WEB_URL = /^https?:\/\/[^\s\p{Cc}\p{Bidi_Control}]+$/iu;

/** The URLs that one connection has asked a person to open. */
export class Urls {
  readonly #settings: ProviderSettings;
  readonly #leases: Leases;
  /** By ID, each with the function that ends it and says whether the agent completed it. */
  readonly #outstanding = new Map<string, (completed: boolean) => void>();

  constructor(settings: ProviderSettings) {
    this.#settings = settings;
    this.#leases = new Leases(settings.limits.hostOperationTimeoutMs);
  }

  /** Resolves with the decision, but an accepted URL stays open until it completes or the context's signal aborts. */
  async ask(
    { url, elicitationId, message }: UrlParams,
    context: AcpInteractionContext,
    warn: Warn,
  ): Promise<{ action: Decision }> {
    if (!PLAIN_WEB_URL.test(url) || !URL.canParse(url)) {
      warn('url_refused', 'The agent asked to open something that is not a plain HTTP or HTTPS URL.');
      throw invalidParams('The URL must be HTTP or HTTPS');
    }
    if (this.#outstanding.has(elicitationId)) throw invalidParams('The elicitation ID is in use');
    if (this.#leases.size >= this.#settings.limits.maxPendingRequests) throw atCapacity('URLs');

    const { completed, end } = this.#track(elicitationId, context.signal);
    let held: Held<AcpUrlLease> | undefined;
    let action: Decision | undefined;
    try {
      held = await this.#present({ ...context, message, url, elicitationId });
      action = await untilAborted(held.lease.decision, context.signal);
      if (['accept', 'decline', 'cancel'].includes(action)) return { action };
      throw new TypeError('A URL decision is accept, decline or cancel.');
    } finally {
      if (action !== 'accept') end(false);
      if (held) this.#finish(held, action === 'accept' && completed).catch(ignore);
    }
  }

  /** ACP has a client ignore an ID that is unknown or already complete. */
  complete(elicitationId: string): void {
    this.#outstanding.get(elicitationId)?.(true);
  }

  releaseAll(): Promise<void> {
    return this.#leases.releaseAll();
  }

  /** Decides at once, since a completion and the end of its turn often arrive in one read. */
  #track(elicitationId: string, signal: AbortSignal): { completed: Promise<boolean>; end(completed: boolean): void } {
    const ending = deferred<boolean>();
    const end = (completed: boolean): void => {
      if (this.#outstanding.get(elicitationId) === end) this.#outstanding.delete(elicitationId);
      ending.resolve(completed);
    };
    this.#outstanding.set(elicitationId, end);
    const unsubscribe = onAbort(signal, () => end(false));
    return { completed: ending.promise.finally(unsubscribe), end };
  }

  #present(request: AcpUrlRequest): Promise<Held<AcpUrlLease>> {
    return this.#leases.acquire('a URL interaction', [request.signal], async (acquiring) => {
      const lease = await this.#settings.host.url?.({
        ...request,
        signal: AbortSignal.any([acquiring, request.signal]),
      });
      // Nobody awaits the decision of a lease that comes too late, and its rejection must not end the host.
      Promise.resolve(lease?.decision).catch(ignore);
      return lease as AcpUrlLease;
    });
  }

  /** A lease that fails to release stays owned, and the connection's close tries again. */
  async #finish({ lease, release }: Held<AcpUrlLease>, completed: Promise<boolean> | false): Promise<void> {
    if (await completed) {
      await settlesWithin((async () => lease.complete?.())(), this.#settings.limits.hostOperationTimeoutMs);
    }
    await release();
  }
}
