import type { AgentUnsupported } from '../protocol/capabilities.js';
import type { AgentConfigurationCatalog, AgentConfigurationSelection } from '../protocol/configuration.js';
import type { AgentEvent, AgentEventOutput } from '../protocol/events.js';
import type { AgentSessionBinding, AgentTurnId } from '../protocol/ids.js';
import type { AgentInputPart } from '../protocol/input.js';
import type { AgentOperationReceipt, AgentRequestReceipt, AgentRequestResolution } from '../protocol/requests.js';
import type { AgentEnvironmentInvalidation, AgentEnvironmentSnapshot } from '../protocol/slash-commands.js';

/** One conversation with an agent. It runs one turn at a time. */
export interface AgentProviderSession {
  readonly binding: AgentSessionBinding;
  /** Reserves the session. The prompt is sent when `outputs` is first pulled. */
  startTurn(input: AgentProviderTurnInput): AgentProviderTurnExecution;
  readonly interruption: AgentProviderInterruption;
  readonly configuration: AgentProviderConfiguration;
  readonly environment: AgentProviderEnvironment;
  readonly activity: AgentProviderActivity;
  readonly steering: AgentUnsupported;
  readonly operations: AgentUnsupported;
  readonly managedContent: AgentUnsupported;
  readonly collaboration: AgentUnsupported;
  readonly generatedResources: AgentUnsupported;
  /** Cancels any turn and releases everything. If it fails, keep the session and call it again. */
  close(input?: AgentProviderCloseInput): Promise<void>;
}

/** What a provider builds. The runtime fills in each port that it leaves out as unsupported. */
export type AgentProviderSessionSource = Pick<AgentProviderSession, 'binding' | 'startTurn' | 'close'> &
  Partial<AgentProviderSession>;

export interface AgentProviderCloseInput {
  readonly reason?: 'idle' | 'shutdown' | 'replaced' | 'contract_rejected' | 'error' | 'other';
  /** Stops the wait, not the cleanup. */
  readonly signal?: AbortSignal;
}

/** One prompt, and the bounds of its turn. */
export interface AgentProviderTurnInput {
  readonly turnId: AgentTurnId;
  readonly interactionMode: 'default' | 'plan';
  readonly parts: readonly AgentInputPart[];
  readonly summary?: string;
  /** An ISO time. It covers the whole turn, waits for answers included. */
  readonly deadlineAt?: string;
  /** Aborting cancels the turn; keep pulling to learn how it ended. */
  readonly signal?: AbortSignal;
  /** Called just before the prompt is sent. From then on it must not be sent again. */
  readonly onProviderExecutionStarted?: () => void;
}

/** One turn: its events, and the means to answer its requests. */
export interface AgentProviderTurnExecution {
  readonly turnId: AgentTurnId;
  /** For one consumer. It ends with `turn.completed`, or throws `AgentOutcomeUnknownError`. */
  readonly outputs: AsyncIterable<AgentEventOutput>;
  resolveRequest(input: AgentProviderResolveRequestInput): Promise<AgentRequestReceipt>;
  /** Adds a message to the running turn. Resolves to whether the agent took it, and rejects if that is unknown. */
  steer?(text: string): Promise<boolean>;
}

export interface AgentProviderResolveRequestInput {
  readonly resolution: AgentRequestResolution;
  readonly signal?: AbortSignal;
  readonly onProviderExecutionStarted?: () => void;
}

export interface AgentProviderInterruptInput {
  readonly turnId: AgentTurnId;
  readonly reason: 'user_requested' | 'timeout' | 'shutdown' | 'superseded' | 'other';
  readonly requestedAt?: string;
  /** Stops the wait, not the cancellation. */
  readonly signal?: AbortSignal;
}

export interface AgentProviderInterruption {
  readonly kind: 'supported' | 'unsupported';
  /** Asks the agent to stop, and resolves with how the turn really ended. */
  interruptTurn(input: AgentProviderInterruptInput): Promise<AgentOperationReceipt>;
}

export interface AgentProviderSelectionInput {
  readonly selection: AgentConfigurationSelection;
  readonly signal?: AbortSignal;
  readonly onProviderExecutionStarted?: () => void;
}

export type AgentProviderConfiguration =
  | { readonly kind: 'managed' }
  | {
      readonly kind: 'selectable';
      listConfiguration(input?: { readonly signal?: AbortSignal }): Promise<AgentConfigurationCatalog>;
      /** A change that was sent but not confirmed makes the session unusable. */
      applyConfigurationSelection(input: AgentProviderSelectionInput): Promise<AgentOperationReceipt>;
    };

export interface AgentProviderEnvironmentInput {
  /** Any name of the host's choosing; it is echoed in the result. */
  readonly environmentId: string;
  readonly signal?: AbortSignal;
}

export type AgentProviderEnvironment =
  | AgentUnsupported
  | {
      readonly kind: 'read_and_watch';
      readonly domains: readonly 'commands'[];
      readEnvironment(input: AgentProviderEnvironmentInput): Promise<AgentEnvironmentSnapshot>;
      /** Ends when the signal aborts or the session closes. */
      watchEnvironment(input: AgentProviderEnvironmentInput): AsyncIterable<AgentEnvironmentInvalidation>;
    };

export interface AgentProviderActivity {
  /** What the agent says between turns, for one watcher at a time. Ends on abort or close. */
  watchActivity(input?: { readonly signal?: AbortSignal }): AsyncIterable<AgentEvent>;
}
