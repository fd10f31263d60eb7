import type * as acp from '@agentclientprotocol/sdk';
import type { AgentInstanceId } from '../../protocol/ids.js';
import { ignore } from '../../support/cleanup.js';
import { untilAborted, withSignal } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import { AcpRpcError, RPC_CODES } from '../../transport/errors.js';
import type { AcpReverseRequest } from '../../transport/methods.js';
import type { ProviderSettings } from '../options.js';
import { type Form, isValidContent, readForm } from '../requests/form.js';
import type { AcpInteractionScope, AcpUrlLease } from './contracts.js';
import { atCapacity, HostCalls, invalidParams } from './host-calls.js';
import { Leases } from './leases.js';

export type ElicitationRequest = AcpReverseRequest<acp.CreateElicitationRequest>;
type Response = acp.CreateElicitationResponse;
type UrlParams = acp.ElicitationUrlMode & { message: string };

/** What lets the agent ask a person something: a turn, a control request or a sign-in, while it lasts. */
export interface Authority {
  readonly scope: AcpInteractionScope;
  readonly signal: AbortSignal;
  warn(code: string, message: string): void;
  /** Offers the form as canonical requests instead, if it fits them. */
  offerForm?(form: Form, request: ElicitationRequest): Promise<Response> | undefined;
}

const CANCEL = { action: 'cancel' } as const;

/** Takes one connection's forms and URLs to the host. */
export class Interactions {
  readonly #instanceId: AgentInstanceId;
  readonly #settings: ProviderSettings;
  readonly #calls: HostCalls;
  readonly #urlLeases: Leases;
  readonly #completions = new Map<string, () => void>();

  constructor(instanceId: AgentInstanceId, settings: ProviderSettings) {
    this.#instanceId = instanceId;
    this.#settings = settings;
    this.#calls = new HostCalls(settings.limits);
    this.#urlLeases = new Leases(settings.limits.hostOperationTimeoutMs);
  }

  async answer(request: ElicitationRequest, authority: Authority): Promise<Response> {
    const { params } = request;
    try {
      authority.signal.throwIfAborted();
      if (params.mode === 'form') return await this.#askForm(request, authority);
      if (params.mode === 'url' && this.#settings.host.url)
        return await this.#askUrl(params as UrlParams, request.signal, authority);
      authority.warn(
        'interaction_unsupported',
        'The agent asked for a kind of interaction that the host does not offer.',
      );
      throw invalidParams('Unsupported elicitation mode');
    } catch (error) {
      if (authority.signal.aborted) return CANCEL;
      throw error;
    }
  }

  /** ACP has a client ignore an ID that is unknown or already complete. */
  complete(elicitationId: string): void {
    this.#completions.get(elicitationId)?.();
  }

  releaseAll(): Promise<void> {
    return this.#urlLeases.releaseAll();
  }

  async #askForm(request: ElicitationRequest, authority: Authority): Promise<Response> {
    const { message, requestedSchema } = request.params as acp.ElicitationFormMode & { message: string };
    const { host, forms } = this.#settings;
    const refuse = (reason: string): never => {
      authority.warn('acp_form_unsupported', `The agent's form was refused: ${reason}.`);
      throw invalidParams(`Unsupported form: ${reason}`);
    };
    const form = readForm(message, requestedSchema);
    if (typeof form === 'string') return refuse(form);
    const canonical = forms === 'canonical' ? authority.offerForm?.(form, request) : undefined;
    if (canonical) return canonical;
    if (!host.form && forms === 'canonical') return refuse('only host.form can show it');
    if (!host.form) {
      authority.warn(
        'form_declined',
        'The agent asked a question, which was declined. To answer forms, give host.form.',
      );
      return { action: 'decline' };
    }

    const answer = await this.#calls.wait([request.signal, authority.signal], (signal) =>
      host.form?.({ instanceId: this.#instanceId, scope: authority.scope, signal, message, requestedSchema }),
    );
    if (answer?.action === 'decline' || answer?.action === 'cancel') return { action: answer.action };
    if (answer?.action === 'accept' && isValidContent(form, answer.content ?? {}))
      return { action: 'accept', content: answer.content ?? {} };
    authority.warn('form_answer_invalid', 'host.form gave an answer that does not fit the form, so it was not sent.');
    throw new AcpRpcError(RPC_CODES.internal, 'The form was not answered');
  }

  /** The agent is answered with the decision, but an accepted URL stays open until it completes or its authority ends. */
  #askUrl(params: UrlParams, withdrawn: AbortSignal, authority: Authority): Promise<Response> {
    const { url, elicitationId, message } = params;
    if (!/^https?:\/\/[^\s\p{Cc}]+$/iu.test(url) || !URL.canParse(url))
      throw invalidParams('The URL must be HTTP or HTTPS');
    if (this.#completions.has(elicitationId)) throw invalidParams('The elicitation ID is in use');
    if (this.#urlLeases.size >= this.#settings.limits.maxPendingRequests) throw atCapacity('URLs');

    const response = deferred<Response>();
    const completed = deferred();
    this.#completions.set(elicitationId, () => completed.resolve());
    const interact = async (signal: AbortSignal): Promise<void> => {
      const request = { instanceId: this.#instanceId, scope: authority.scope, message, url, elicitationId };
      const { lease, release } = await this.#urlLeases.acquire('a URL interaction', [signal], (acquiring) => {
        // The host's signal has to outlast the acquisition: it covers the wait for consent too.
        return this.#settings.host.url?.({ ...request, signal: AbortSignal.any([acquiring, signal]) }) as AcpUrlLease;
      });
      try {
        const action = await untilAborted(lease.decision, signal);
        if (!['accept', 'decline', 'cancel'].includes(action))
          throw new TypeError('A URL decision is accept, decline or cancel.');
        response.resolve({ action });
        if (action !== 'accept') return;
        await untilAborted(completed.promise, signal);
        await this.#calls.run([], () => lease.complete?.());
      } finally {
        release().catch(ignore);
      }
    };
    withSignal({ signals: [withdrawn, authority.signal] }, interact)
      .catch(response.reject)
      .finally(() => this.#completions.delete(elicitationId));
    return response.promise;
  }
}
