import { setMaxListeners } from 'node:events';
import type * as acp from '@agentclientprotocol/sdk';
import { type AgentEvent, createEventOutput } from '../../protocol/events.js';
import type { AgentSessionBinding } from '../../protocol/ids.js';
import { type AgentOperationReceipt, requestUnavailableReceipt } from '../../protocol/requests.js';
import { sessionUnusableError } from '../../runtime/errors.js';
import type {
  AgentProviderConfiguration,
  AgentProviderInterruptInput,
  AgentProviderSessionSource,
  AgentProviderTurnExecution,
  AgentProviderTurnInput,
} from '../../runtime/session-contracts.js';
import { ignore, settleAll } from '../../support/cleanup.js';
import type { Code } from '../../support/codes.js';
import { settlesWithin, untilAborted } from '../../support/deadline.js';
import { WarningQueue } from '../../support/warning-queue.js';
import type { AcpReverseRequest } from '../../transport/methods.js';
import { withSandboxCheck } from '../connection/confinement.js';
import type { BoundSession, ConnectionUser } from '../connection/routes.js';
import { AcpProviderSessionError } from '../errors.js';
import { Files } from '../facilities/files.js';
import { HostCalls } from '../facilities/host-calls.js';
import type { Authority } from '../facilities/interactions.js';
import { Terminals } from '../facilities/terminals.js';
import { NOT_APPROVED } from '../requests/approval.js';
import { DONE, type Pull } from '../turn/event-queue.js';
import { PromptTurn } from '../turn/prompt-turn.js';
import { asSubagents } from '../turn/subagent-calls.js';
import type { TranslationContext } from '../turn/tool-call.js';
import { Activity } from './activity.js';
import { Commands } from './commands.js';
import { Configuration } from './configuration.js';
import { Replay } from './replay.js';
import type { SessionScope } from './scope.js';
import { shortTitle } from './title.js';

/** Ending the connection ends the session anyway, so a polite close is not worth a long wait. */
const NATIVE_CLOSE_WAIT_MS = 1000;
/** These mostly arise in an opening, and would otherwise go to an activity stream that nobody watches. */
const FOR_NEXT_TURN: readonly Code<'warning'>[] = ['oddity_tolerated', 'history_unavailable'];

/** One native session on a connection of its own. It sends each thing from the agent to the part that it concerns. */
export class AcpSession implements ConnectionUser, BoundSession {
  readonly configuration: Configuration;
  readonly files: Files;
  readonly terminals: Terminals;
  readonly #scope: SessionScope;
  readonly #lifetime = new AbortController();
  readonly #translation: TranslationContext;
  readonly #commands: Commands;
  readonly #activity: Activity;
  /** The turn whose prompt the agent has not answered yet. */
  #active: PromptTurn | undefined;
  #latest: PromptTurn | undefined;
  #title: string | null = null;
  readonly #waitingWarnings = new WarningQueue({ repeats: true });

  /** A conversation that goes on from an earlier session must not repeat that session's IDs. */
  constructor(opened: Omit<SessionScope, 'lifetime'>, { continues = false } = {}) {
    const scope = { ...opened, lifetime: this.#lifetime.signal };
    const calls = new HostCalls(scope.settings.limits);
    const idPrefix = continues ? `${crypto.randomUUID().slice(0, 8)}-` : '';
    let lastId = 0;
    // Each running host callback listens, and their number has a limit of its own.
    setMaxListeners(0, scope.lifetime);
    this.#scope = scope;
    this.#translation = {
      workingDirectory: scope.identity.workingDirectory,
      dialect: scope.settings.dialect,
      tolerant: scope.settings.tolerant,
      nextId: (kind) => `${kind}:${idPrefix}${++lastId}`,
      terminalOutput: (terminalId) => this.terminals.lastOutput(terminalId),
    };
    this.#activity = new Activity(scope, this.#translation);
    this.#commands = new Commands(scope.lifetime);
    this.configuration = new Configuration(scope, (code, message) => this.warn(code, message));
    this.files = new Files(scope, calls);
    this.terminals = new Terminals(scope, calls, (terminalId, bytes) => {
      this.#output.translator.refreshTerminal(terminalId);
      this.#output.charge(bytes);
    });
  }

  get #output(): PromptTurn | Activity {
    return this.#active ?? this.#activity;
  }

  admits(bytes: number): boolean {
    return this.#active?.admits(bytes) ?? true;
  }

  onUpdate({ sessionId, update }: acp.SessionNotification, bytes: number): void {
    if (sessionId === this.#scope.nativeId) {
      if (!this.observeMetadata(update)) this.#output.receive(update, bytes);
    } else if (this.#servesSubagents && 'toolCallId' in update)
      this.#output.receive(asSubagents(update, sessionId), bytes);
    else this.warn('foreign_update', 'The agent sent updates for another session, which are not shown.');
  }

  /** Takes an update that describes the session, and returns false for a turn's output. */
  observeMetadata(update: acp.SessionUpdate): boolean {
    // A turn sees these first two as well.
    if (update.sessionUpdate === 'session_info_update' && update.title !== undefined) this.#retitle(update.title);
    if (update.sessionUpdate === 'usage_update' && update.cost) this.#scope.settings.onCost?.(update.cost);
    if (update.sessionUpdate === 'available_commands_update') this.#commands.observe(update.availableCommands);
    else if (update.sessionUpdate === 'config_option_update') this.configuration.observeOptions(update.configOptions);
    else if (update.sessionUpdate === 'current_mode_update') this.configuration.observeMode(update.currentModeId);
    else return false;
    this.#scope.settings.onSettingsChange?.();
    return true;
  }

  #retitle(given: string | null): void {
    const { identity, settings } = this.#scope;
    const title = shortTitle(given) ?? null;
    if (title === this.#title) return;
    this.#title = title;
    const { event } = createEventOutput({ sessionId: identity.sessionId }, 'session.title_changed', { title });
    settings.onTitleChange?.(event as AgentEvent<'session.title_changed'>);
  }

  /** Returns nothing if the host wants no history. */
  startReplay(): Replay | undefined {
    const { onReplay } = this.#scope.settings;
    return onReplay && new Replay(this.#scope, this.#translation, onReplay);
  }

  warn(code: Code<'warning'>, message: string): void {
    if (this.#active || !FOR_NEXT_TURN.includes(code)) this.#output.translator.warnOnce(code, message);
    else this.#waitingWarnings.add(code, message);
  }

  sessionFor(nativeId: string): BoundSession | undefined {
    const isServed = nativeId === this.#scope.nativeId || this.#servesSubagents;
    return isServed && !this.#lifetime.signal.aborted ? this : undefined;
  }

  /** The connection has one session, so another session ID in mid-turn belongs to a sub-agent of that turn. */
  get #servesSubagents(): boolean {
    return this.#scope.settings.tolerant && this.#active !== undefined;
  }

  askApproval(
    request: AcpReverseRequest<acp.RequestPermissionRequest>,
  ): Promise<acp.RequestPermissionResponse> | acp.RequestPermissionResponse {
    const { params } = request;
    if (params.sessionId !== this.#scope.nativeId) {
      params.toolCall = asSubagents(params.toolCall, params.sessionId);
      this.#scope.connection.tolerate("asked for an approval under a sub-agent's own session ID");
    }
    if (this.#active) return this.#active.askApproval(request);
    this.#activity.translator.warn(
      'approval_declined',
      'An approval was declined, because the agent asked outside a turn.',
    );
    this.#activity.charge(request.bytes);
    return NOT_APPROVED;
  }

  get authority(): Authority | undefined {
    return this.#active?.authority;
  }

  onLost(error: unknown): void {
    this.#active?.lose(error);
    this.#activity.end({ error });
    this.#lifetime.abort(error);
    this.terminals.releaseAll().catch(ignore);
  }

  /** Cancels any turn, then ends the connection and releases the terminals. Safe to repeat after a failure. */
  async close(): Promise<void> {
    const { connection, nativeId, settings } = this.#scope;
    await this.#active?.stop('canceled').catch(ignore);
    this.#activity.end({});
    this.#lifetime.abort(new AcpProviderSessionError('acp_session_closed', 'The session was closed.'));
    if (connection.usable && connection.negotiated.closeSession) {
      const waitMs = Math.min(NATIVE_CLOSE_WAIT_MS, settings.limits.cancellationTimeoutMs);
      await settlesWithin(connection.client.request('session/close', { sessionId: nativeId }), waitMs);
    }
    await settleAll([connection.close(), this.terminals.releaseAll()]);
  }

  /** The session as the runtime sees it. */
  toSource(binding: AgentSessionBinding, close: () => Promise<void>): AgentProviderSessionSource {
    return {
      binding,
      close,
      startTurn: (input) => this.#whileUsable(() => this.#startTurn(input)),
      interruption: { kind: 'supported', interruptTurn: (input) => this.#interrupt(input) },
      configuration: this.#configurationPort(),
      activity: { watchActivity: (input) => this.#activity.watch(input?.signal) },
      environment: {
        kind: 'read_and_watch',
        domains: ['commands'],
        readEnvironment: async ({ environmentId }) => this.#whileUsable(() => this.#commands.read(environmentId)),
        watchEnvironment: (input) => this.#whileUsable(() => this.#commands.watch(input)),
      },
    };
  }

  #configurationPort(): AgentProviderConfiguration {
    if (this.#scope.settings.configuration === 'managed') return { kind: 'managed' };
    return {
      kind: 'selectable',
      listConfiguration: async () => this.#whileUsable(() => this.configuration.list()),
      applyConfigurationSelection: async (input) => this.#whileUsable(() => this.configuration.apply(input)),
    };
  }

  #whileUsable<T>(operation: () => T): T {
    const { connection, settings } = this.#scope;
    if (!connection.usable) throw sessionUnusableError(settings.providerKey, connection.failure);
    return operation();
  }

  /** The runtime keeps the reservation, so nothing is made here until the first pull. */
  #startTurn(input: AgentProviderTurnInput): AgentProviderTurnExecution {
    let turn: PromptTurn | undefined;
    const pull = (): Promise<Pull> => {
      if (!turn) {
        turn = this.#newTurn(input);
        turn.send();
      }
      return turn.pull();
    };
    const next = withSandboxCheck(pull, this.#scope.connection.confinement);
    return {
      turnId: input.turnId,
      outputs: { [Symbol.asyncIterator]: () => ({ next, return: async () => turn?.leave() ?? DONE }) },
      resolveRequest: async (answer) => turn?.resolveRequest(answer) ?? requestUnavailableReceipt(),
      ...(this.#scope.connection.negotiated.steering && { steer: async (text) => turn?.steer(text) ?? false }),
    };
  }

  #newTurn(input: AgentProviderTurnInput): PromptTurn {
    const sandboxWarnings = this.#scope.connection.confinement?.warnings;
    const turn: PromptTurn = new PromptTurn(input, {
      scope: this.#scope,
      translation: this.#translation,
      onDispatch: () => {
        this.#activity.yieldToTurn();
        this.#active = turn;
      },
      onStarted: () => {
        this.#waitingWarnings.flush((code, message) => this.warn(code, message));
        sandboxWarnings?.sendTo((code, message) => turn.translator.warn(code, message));
      },
      onOver: () => {
        sandboxWarnings?.sendTo(undefined);
        this.#active = undefined;
      },
    });
    this.#latest = turn;
    return turn;
  }

  /** The runtime has checked that the turn is the latest one, and that it has been pulled. */
  async #interrupt({ reason, signal }: AgentProviderInterruptInput): Promise<AgentOperationReceipt> {
    const completion = await untilAborted(this.#latest?.stop(reason === 'timeout' ? 'expired' : 'canceled'), signal);
    if (completion?.error) return { status: 'failed', error: completion.error };
    return { status: completion?.outcome === 'completed' ? 'completed' : 'canceled' };
  }
}
