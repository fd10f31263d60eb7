import type * as acp from '@agentclientprotocol/sdk';
import type { AgentInstanceId } from '../../protocol/ids.js';
import type { Code } from '../../support/codes.js';
import { AcpRpcError, RPC_CODES } from '../../transport/errors.js';
import type { AcpReverseRequest } from '../../transport/methods.js';
import type { ProviderSettings } from '../options.js';
import { type Form, isValidContent, readForm } from '../requests/form.js';
import type { AcpInteractionContext, AcpInteractionScope } from './contracts.js';
import { HostCalls, invalidParams } from './host-calls.js';
import { type UrlParams, Urls } from './urls.js';

export type ElicitationRequest = AcpReverseRequest<acp.CreateElicitationRequest>;
type Response = acp.CreateElicitationResponse;

/** What lets the agent ask a person something: a turn, a control request or a sign-in, while it lasts. */
export interface Authority {
  readonly scope: AcpInteractionScope;
  readonly signal: AbortSignal;
  warn(code: Code<'warning'>, message: string): void;
  /** Offers the form as canonical requests instead, if it fits them. */
  offerForm?(form: Form, request: ElicitationRequest): Promise<Response> | undefined;
}

const CANCEL = { action: 'cancel' } as const;

/** Takes one connection's forms and URLs to the host. */
export class Interactions {
  readonly #instanceId: AgentInstanceId;
  readonly #settings: ProviderSettings;
  readonly #calls: HostCalls;
  readonly #urls: Urls;

  constructor(instanceId: AgentInstanceId, settings: ProviderSettings) {
    this.#instanceId = instanceId;
    this.#settings = settings;
    this.#calls = new HostCalls(settings.limits);
    this.#urls = new Urls(settings);
  }

  async answer(request: ElicitationRequest, authority: Authority): Promise<Response> {
    const { params } = request;
    try {
      authority.signal.throwIfAborted();
      if (params.mode === 'form') return await this.#askForm(request, authority);
      if (params.mode === 'url' && this.#settings.host.url) {
        return await this.#urls.ask(params as UrlParams, this.#contextOf(request, authority), authority.warn);
      }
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

  complete(elicitationId: string): void {
    this.#urls.complete(elicitationId);
  }

  releaseAll(): Promise<void> {
    return this.#urls.releaseAll();
  }

  /** The signal outlasts the answer: it still aborts when the authority ends. */
  #contextOf(request: ElicitationRequest, { scope, signal }: Authority): AcpInteractionContext {
    return { instanceId: this.#instanceId, scope, signal: AbortSignal.any([request.signal, signal]) };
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

    const context = this.#contextOf(request, authority);
    const answer = await this.#calls.wait([context.signal], () =>
      host.form?.({ ...context, message, requestedSchema }),
    );
    if (answer?.action === 'decline' || answer?.action === 'cancel') return { action: answer.action };
    if (answer?.action === 'accept' && isValidContent(form, answer.content ?? {}))
      return { action: 'accept', content: answer.content ?? {} };
    authority.warn('form_answer_invalid', 'host.form gave an answer that does not fit the form, so it was not sent.');
    throw new AcpRpcError(RPC_CODES.internal, 'The form was not answered');
  }
}
