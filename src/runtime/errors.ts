import type { AgentEventPayload } from '../protocol/events.js';
import type { AgentInstanceId, AgentProviderKey } from '../protocol/ids.js';
import type { ChangedFile } from '../protocol/items.js';
import type { Denial } from '../protocol/requests.js';
import { retryableCleanup } from '../support/cleanup.js';
import type { Code } from '../support/codes.js';
import { AgentProcessError, CodedError, messageOf } from '../support/errors.js';
import type { AgentProviderOpeningInput } from './contracts.js';

export type AgentProviderContractErrorCode = Code<'contract'>;

/** The host or the provider broke a rule. The codes that begin with `invalid_` are the provider's doing. */
export class AgentProviderContractError extends CodedError<AgentProviderContractErrorCode> {
  readonly providerKey: AgentProviderKey;

  constructor(
    providerKey: AgentProviderKey,
    code: AgentProviderContractErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(code, message, options);
    this.providerKey = providerKey;
  }
}

export function sessionUnusableError(providerKey: AgentProviderKey, cause: unknown): AgentProviderContractError {
  const message = `The session cannot be used any more; close it, then resume or open another. ${messageOf(cause)}`;
  return new AgentProviderContractError(providerKey, 'session_unusable', message, { cause });
}

/**
 * The prompt was sent, and the agent never said how the turn ended. It may have done any part of the work,
 * so do not send the prompt again unasked. The session is unusable.
 */
export class AgentOutcomeUnknownError extends AgentProcessError {
  readonly outcome = 'unknown';
  /** From a session: the result so far. These are not enumerable, so that a logged error stays short. */
  declare text?: string;
  declare denials?: readonly Denial[];
  declare warnings?: readonly AgentEventPayload<'runtime.warning'>[];
  /** For a prompt with `trackChanges`, what had changed on disk by then. */
  declare changes?: readonly ChangedFile[];
  declare patch?: string;

  constructor(cause: unknown) {
    const { exitStatus, stderr } = cause instanceof AgentProcessError ? cause : ({} as Partial<AgentProcessError>);
    const code = cause instanceof CodedError ? cause.code : 'provider_failed';
    super(code, `The turn's outcome is unknown. ${messageOf(cause)}`, { cause, exitStatus, stderr });
  }
}

/** An operation reached the agent and its result is unknown. The session is unusable. */
export class AgentProviderDelegatedOperationError extends CodedError<'operation_unconfirmed'> {
  readonly providerExecution = 'started';
  readonly operation: 'resolve_request' | 'apply_configuration';

  constructor(operation: 'resolve_request' | 'apply_configuration', cause: unknown) {
    super('operation_unconfirmed', `The agent did not confirm ${operation}; close the session. ${messageOf(cause)}`, {
      cause,
    });
    this.operation = operation;
  }
}

/** Opening failed, and so did the cleanup after it. Call `retryCleanup()` before you dispose of the registry. */
export class AgentProviderSessionCleanupError extends AggregateError {
  override readonly name = 'AgentProviderSessionCleanupError';
  readonly code = 'opening_cleanup_failed';
  readonly providerKey: AgentProviderKey;
  readonly retryCleanup: () => Promise<void>;
  readonly #input: AgentProviderOpeningInput | undefined;

  /** `errors` holds why the opening failed, then why its cleanup did. */
  constructor(
    providerKey: AgentProviderKey,
    errors: readonly unknown[],
    retryCleanup: () => Promise<void>,
    input?: AgentProviderOpeningInput,
  ) {
    super(errors, `Opening failed and was not cleaned up; call retryCleanup(). ${errors.map(messageOf).join(' ')}`, {
      cause: errors[0],
    });
    this.providerKey = providerKey;
    this.retryCleanup = retryableCleanup(retryCleanup);
    this.#input = input;
  }

  isFor(input: AgentProviderOpeningInput): boolean {
    return this.#input === input;
  }
}

/** Tells whether `error` is the cleanup receipt for the opening that was given this very `input` object. */
export function isAgentProviderSessionCleanupErrorFor(
  error: unknown,
  input: AgentProviderOpeningInput,
): error is AgentProviderSessionCleanupError {
  return error instanceof AgentProviderSessionCleanupError && error.isFor(input);
}

/** Cleans up after a failed opening. Returns what to throw: the failure, or a receipt if the cleanup failed too. */
export async function cleanUpAfter(
  providerKey: AgentProviderKey,
  failure: unknown,
  cleanup: () => Promise<void>,
  input?: AgentProviderOpeningInput,
): Promise<unknown> {
  try {
    await cleanup();
    return failure;
  } catch (cleanupFailure) {
    return new AgentProviderSessionCleanupError(providerKey, [failure, cleanupFailure], cleanup, input);
  }
}

export type AgentProviderRegistryErrorCode = Code<'providerRegistry'>;

interface RegistryErrorDetails extends ErrorOptions {
  readonly providerKey?: AgentProviderKey;
  readonly instanceId?: AgentInstanceId;
  readonly cleanupFailureInstanceIds?: readonly AgentInstanceId[];
  readonly retryCleanup?: () => Promise<void>;
}

/** The registry refused or failed. Why an instance did not start is in `cause`. */
export class AgentProviderRegistryError extends CodedError<AgentProviderRegistryErrorCode> {
  readonly providerKey: AgentProviderKey | undefined;
  readonly instanceId: AgentInstanceId | undefined;
  /** Instances that may still hold resources. If there are any, call `retryCleanup()`. */
  readonly cleanupFailureInstanceIds: readonly AgentInstanceId[];
  readonly retryCleanup: () => Promise<void>;

  constructor(code: AgentProviderRegistryErrorCode, message: string, details: RegistryErrorDetails = {}) {
    super(code, message, details);
    this.providerKey = details.providerKey;
    this.instanceId = details.instanceId;
    this.cleanupFailureInstanceIds = details.cleanupFailureInstanceIds ?? [];
    this.retryCleanup = details.retryCleanup ?? (() => Promise.resolve());
  }
}
