import { setMaxListeners } from 'node:events';
import type { AgentInstanceId } from '../../protocol/ids.js';
import { ignore, retryableCleanup, settleAll } from '../../support/cleanup.js';
import type { Code } from '../../support/codes.js';
import { type Bounds, withDeadline, withSignal } from '../../support/deadline.js';
import { AgentProcessError } from '../../support/errors.js';
import { type AcpClient, createAcpClient } from '../../transport/client.js';
import { neverThrowing } from '../../transport/diagnostics.js';
import { AcpTransportError } from '../../transport/errors.js';
import type { AcpParams, AcpResult } from '../../transport/methods.js';
import { keepStderrTail, type StderrTail } from '../../transport/stderr-tail.js';
import { AcpProviderConnectionError } from '../errors.js';
import type { AcpInteractionScope } from '../facilities/contracts.js';
import { type Authority, Interactions } from '../facilities/interactions.js';
import type { ProviderSettings } from '../options.js';
import type { ConfinedLease, Confinement } from './confinement.js';
import { initializeRequest } from './initialize-request.js';
import type { AcpConnectionLease } from './lease.js';
import { describePeerLoss, describeSkip } from './loss.js';
import { type Negotiated, readNegotiated } from './negotiation.js';
import { type ConnectionUser, routeRequests } from './routes.js';

const MAX_EARLY_WARNINGS = 32;

type State =
  | { readonly kind: 'open' }
  /** The stream has ended, and the reason is being gathered. */
  | { readonly kind: 'losing'; readonly error: unknown; readonly explained: Promise<void> }
  | { readonly kind: 'ended'; readonly error: unknown };

export interface ControlOptions<Result> {
  /** Whose request this is. While it is open, the agent may show that owner a form or a URL. */
  readonly scope?: AcpInteractionScope;
  readonly signal?: AbortSignal;
  readonly timeout?: Bounds['timeout'];
  onDispatch?(): void;
  /** Called before the next frame is looked at. */
  onResult?(result: Result): void;
}

/** One agent's connection, from its lease to its release. A failure is final, and releases it at once. */
export class Connection {
  readonly client: AcpClient;
  /** Safe to call again, and after a failure. */
  readonly close: () => Promise<void>;
  readonly confinement: Confinement | undefined;
  negotiated!: Negotiated;
  updateCount = 0;
  readonly #lease: AcpConnectionLease;
  readonly #settings: ProviderSettings;
  readonly #controls = new Map<unknown, Authority | undefined>();
  #state: State = { kind: 'open' };
  #user: ConnectionUser | undefined;
  #lastStderr: StderrTail | undefined;
  readonly #earlyWarnings = new Map<string, Code<'warning'>>();

  constructor(lease: ConfinedLease, release: () => unknown, instanceId: AgentInstanceId, settings: ProviderSettings) {
    const interactions = new Interactions(instanceId, settings);
    const { maxMessageBytes, maxJsonDepth, maxOutboundBytes, maxDiscardedPerSecond, maxOpenRequests } = settings.limits;
    this.confinement = lease.confinement;
    this.#lease = lease;
    this.#settings = settings;
    this.client = createAcpClient({
      ...settings.wire,
      stdin: lease.stdin,
      stdout: lease.stdout,
      stderr: lease.stderr,
      limits: { maxMessageBytes, maxJsonDepth, maxOutboundBytes, maxDiscardedPerSecond, maxOpenRequests },
      reverseRequestHandlers: routeRequests(settings.host, {
        interactions,
        sessionFor: (nativeId) => this.#user?.sessionFor(nativeId),
        authorityOfRequest: (requestId) => this.#controls.get(requestId),
      }),
      notificationHandlers: {
        'session/update': ({ params, bytes }) => {
          this.updateCount++;
          this.#user?.onUpdate(params, bytes);
        },
        'elicitation/complete': ({ params }) => interactions.complete(params.elicitationId),
      },
      // While a response is awaited, reading must go on: it comes after whatever the agent has already written.
      admitFrame: (bytes) => this.#controls.size > 0 || (this.#user?.admits(bytes) ?? true),
      onSkipped: (reason, updateKind) => {
        const warning = describeSkip(reason, updateKind);
        if (warning) this.#warn(...warning);
      },
      onTolerated: (text) => this.#warn('oddity_tolerated', text),
      onFatalError: (error) => this.#onTransportEnd(error),
    });
    lease.exited?.then(this.client.drain, this.client.drain);

    const releaseLease = retryableCleanup(release);
    this.close = retryableCleanup(() => {
      this.#end(new AcpProviderConnectionError('acp_client_disposed', 'The connection was closed.'));
      const released = withDeadline({ timeout: settings.releaseTimeout }, releaseLease);
      return settleAll([released.finally(() => this.#lastStderr?.detach()), interactions.releaseAll()]);
    });
  }

  get usable(): boolean {
    return this.#state.kind === 'open';
  }

  get failure(): unknown {
    return this.#state.kind === 'open' ? undefined : this.#state.error;
  }

  async initialize(signal: AbortSignal): Promise<void> {
    const response = await this.control('initialize', initializeRequest(this.#settings), { signal });
    this.negotiated = readNegotiated(response, this.#settings.dialect);
  }

  attach(user: ConnectionUser): void {
    this.#user = user;
    if (!user.warn) return;
    for (const [message, code] of this.#earlyWarnings) user.warn(code, message);
    this.#earlyWarnings.clear();
  }

  /** Sends any request but a prompt. If the connection ends first, it rejects with the reason. */
  async control<Method extends string>(
    method: Method,
    params: AcpParams<Method>,
    options: ControlOptions<AcpResult<Method>>,
  ): Promise<AcpResult<Method>> {
    const { scope, timeout } = options;
    const lifetime = new AbortController();
    let requestId: number | undefined;
    const finish = (): void => {
      this.#controls.delete(requestId);
      lifetime.abort();
    };
    setMaxListeners(0, lifetime.signal);
    try {
      return await withSignal({ signals: [options.signal], timeout }, (signal) => {
        const response = this.client.request(method, params, {
          signal,
          onRequestDispatch: (id) => {
            options.onDispatch?.();
            requestId = id;
            this.#controls.set(
              id,
              scope && { scope, signal: lifetime.signal, warn: (code, message) => this.#warn(code, message) },
            );
          },
          onResponseReceived: (received) => {
            this.#controls.delete(requestId);
            if ('result' in received) options.onResult?.(received.result);
          },
        });
        this.client.resume();
        return response;
      });
    } catch (error) {
      if (error instanceof AcpTransportError) await this.assertUsable();
      throw error;
    } finally {
      finish();
    }
  }

  /** Does nothing on a connection that has ended, whose loss is reported another way. */
  notify(method: string, params: unknown): void {
    if (this.usable) this.client.notify(method, params);
  }

  /** Reports an oddity that a session carried on past. One that many sound agents share gets no warning. */
  tolerate(oddity: string, { isCommon = false } = {}): void {
    const text = `The agent ${oddity}.`;
    neverThrowing(this.#settings.wire.onDiagnostic)?.({ kind: 'tolerated', text });
    if (!isCommon) this.#warn('oddity_tolerated', text);
  }

  async assertUsable(): Promise<void> {
    if (this.#state.kind === 'losing') await this.#state.explained;
    if (!this.usable) throw this.failure;
  }

  /** Ends the connection because its state can no longer be trusted. */
  fail(error: unknown): void {
    if (this.#state.kind === 'ended') return;
    if (error instanceof AgentProcessError) error.stderr ??= this.client.diagnostics().stderr;
    this.#end(error);
    this.close().catch(ignore);
  }

  #end(error: unknown): void {
    if (this.#state.kind === 'ended') return;
    const user = this.#user;
    this.#state = { kind: 'ended', error };
    this.#user = undefined;
    user?.onLost?.(error);
    this.client.dispose();
    // Stderr is a pipe of its own, so some of it may be unread, and the agent may say more as it shuts down.
    if (this.#lease.ownership === 'owned') {
      this.#lastStderr = keepStderrTail(this.#lease.stderr, neverThrowing(this.#settings.wire.onDiagnostic));
    }
  }

  #onTransportEnd(error: AcpTransportError): void {
    if (error.code !== 'acp_peer_closed') {
      this.fail(new AcpProviderConnectionError(error.code, error.message, { cause: error }));
      return;
    }
    const explained = describePeerLoss(this.#lease, this.client, this.#settings.agentName).then((loss) =>
      this.fail(loss),
    );
    this.#state = { kind: 'losing', error, explained };
  }

  #warn(code: Code<'warning'>, message: string): void {
    if (this.#user?.warn) this.#user.warn(code, message);
    else if (this.#earlyWarnings.size < MAX_EARLY_WARNINGS) this.#earlyWarnings.set(message, code);
  }
}
