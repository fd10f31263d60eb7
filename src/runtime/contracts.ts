import type { AgentError } from '../protocol/agent-error.js';
import type { AgentAuthenticationFlow, AgentCapabilities, AgentUnsupported } from '../protocol/capabilities.js';
import type { AgentSessionConfiguration } from '../protocol/configuration.js';
import type { AgentInstanceId, AgentProviderKey, AgentSessionBinding, AgentSessionId } from '../protocol/ids.js';
import type { AgentOperationReceipt } from '../protocol/requests.js';
import type { AgentHostBinding, AgentInstructionPlacement } from './host-binding.js';
import type { AgentProviderSession, AgentProviderSessionSource } from './session-contracts.js';

/** Makes instances of one provider. */
export interface AgentProviderDriver {
  readonly providerKey: AgentProviderKey;
  readonly supportsMultipleInstances: boolean;
  materialize(definition: AgentProviderDefinition, options?: AgentOperationOptions): Promise<AgentProviderInstance>;
}

/** Names one instance for a registry to start. */
export interface AgentProviderDefinition {
  readonly providerKey: AgentProviderKey;
  readonly instanceId: AgentInstanceId;
  readonly driverConfiguration: unknown;
}

export interface AgentOperationOptions {
  readonly signal?: AbortSignal;
}

/** A started provider, which opens sessions. */
export interface AgentProviderInstance {
  readonly instanceId: AgentInstanceId;
  readonly capabilities: AgentCapabilities;
  readonly adapter: AgentProviderAdapter;
  readonly accountQuota: AgentUnsupported;
  readonly environment: AgentUnsupported;
  checkReadiness(options?: AgentOperationOptions): Promise<AgentProviderReadiness>;
  /** Closes every session. If it fails, call it again. */
  dispose(): Promise<void>;
}

/** `ready` means that the provider started. It does not prove a sign-in or a working model. */
export interface AgentProviderReadiness {
  readonly status: 'ready' | 'missing_executable' | 'missing_credentials' | 'unsupported_version' | 'unavailable';
  readonly checkedAt: string;
  readonly version?: string;
  readonly reason?: string;
  readonly diagnostics: { readonly data: Readonly<Record<string, unknown>> };
}

/** The part of an instance that opens sessions and signs in. */
export interface AgentProviderAdapter {
  createSession(input: AgentProviderCreateSessionInput): Promise<AgentProviderSession>;
  readonly resumption: AgentProviderResumption<AgentProviderSession>;
  readonly authentication: AgentProviderAuthentication;
  readonly hostBinding: AgentProviderHostBindingSupport;
  readonly branching: AgentUnsupported;
  readonly account?: AgentProviderAccount;
}

/** What reaches beyond one conversation. A member is there only if the agent offers it. */
export interface AgentProviderAccount {
  /** The conversations that the agent has stored for a folder, in the agent's order. */
  listConversations?(
    input: AgentOperationOptions & { readonly workingDirectory: string },
  ): Promise<AgentStoredConversation[]>;
  deleteConversation?(input: AgentOperationOptions & { readonly binding: AgentSessionBinding }): Promise<void>;
  signOut?(input?: AgentOperationOptions): Promise<void>;
  /** Whether `createSession` takes `forkOf`. */
  readonly forks?: boolean;
}

export interface AgentStoredConversation {
  readonly binding: AgentSessionBinding;
  readonly title: string | undefined;
  /** An ISO time. */
  readonly updatedAt: string | undefined;
}

/** What a provider builds. The runtime fills in each port that it leaves out as unsupported. */
export interface AgentProviderInstanceSource
  extends Omit<AgentProviderInstance, 'adapter' | 'accountQuota' | 'environment'> {
  readonly adapter: {
    createSession(input: AgentProviderCreateSessionInput): Promise<AgentProviderSessionSource>;
    readonly resumption?: AgentProviderResumption<AgentProviderSessionSource>;
    readonly authentication?: AgentProviderAuthentication;
    readonly hostBinding?: AgentProviderHostBindingSupport;
    readonly account?: AgentProviderAccount;
  };
}

export type AgentProviderResumption<Session> =
  | AgentUnsupported
  | { readonly kind: 'supported'; resumeSession(input: AgentProviderResumeSessionInput): Promise<Session> };

export type AgentProviderHostBindingSupport =
  | AgentUnsupported
  | {
      readonly kind: 'supported';
      readonly toolTransport: 'mcp' | 'native';
      readonly instructionPlacements: readonly AgentInstructionPlacement[];
    };

export interface AgentProviderOpeningInput {
  readonly sessionId: AgentSessionId;
  /** Absolute and normalized. */
  readonly workingDirectory: string;
  readonly configuration: AgentSessionConfiguration;
  readonly hostBinding?: AgentHostBinding;
  /** Covers the opening only. */
  readonly signal?: AbortSignal;
}

/** Opens a new conversation. */
export interface AgentProviderCreateSessionInput extends AgentProviderOpeningInput {
  /** Store the binding here. It is awaited, and its failure fails the opening. */
  onBindingCreated(binding: AgentSessionBinding): unknown;
  /** Starts from a copy of this conversation, which stays as it is. */
  readonly forkOf?: AgentSessionBinding;
}

/** Opens the conversation of a stored binding again. */
export interface AgentProviderResumeSessionInput extends AgentProviderOpeningInput {
  readonly binding: AgentSessionBinding;
}

/** An instance's sign-in, if it has one. */
export type AgentProviderAuthentication =
  | AgentUnsupported
  | {
      readonly kind: 'supported';
      /** Starts on the first pull. Yields `awaiting_user`, then one final status. */
      start(input: AgentAuthenticationStartInput): AsyncIterable<AgentAuthenticationOutput>;
      cancel(input: AgentAuthenticationCancelInput): Promise<AgentOperationReceipt>;
    };

export interface AgentAuthenticationStartInput {
  readonly attemptId: string;
  readonly flow: AgentAuthenticationFlow;
  readonly deadlineAt?: string;
  readonly signal?: AbortSignal;
}

export interface AgentAuthenticationCancelInput {
  readonly attemptId: string;
  readonly providerLoginId?: string;
  readonly reason?: 'user_requested' | 'timeout' | 'shutdown' | 'other';
  readonly signal?: AbortSignal;
}

/** Where a sign-in stands. Every status but `awaiting_user` is final. */
export interface AgentAuthenticationProgress {
  readonly attemptId: string;
  readonly status: 'awaiting_user' | 'completed' | 'failed' | 'canceled' | 'expired';
  readonly occurredAt: string;
  readonly error?: AgentError;
}

/** What a sign-in's iterator yields. */
export interface AgentAuthenticationOutput {
  readonly kind: 'authentication';
  readonly progress: AgentAuthenticationProgress;
}
