import type { AgentError, OwnAgentError } from '../protocol/agent-error.js';
import type { Code } from '../support/codes.js';
import { AgentProcessError, type AgentProcessErrorOptions } from '../support/errors.js';
import { type AcpRpcError, RPC_CODES } from '../transport/errors.js';
import type { AcpDialect } from './dialect.js';

export type AcpProviderConnectionErrorCode = Code<'connection' | 'transport'>;

/** The agent could not be started, or its connection ended. */
export class AcpProviderConnectionError extends AgentProcessError<AcpProviderConnectionErrorCode> {}

export type AcpProviderSessionErrorCode = Code<'providerSession'>;

/** A session could not be opened, or one of its operations was refused or failed. */
export class AcpProviderSessionError extends AgentProcessError<AcpProviderSessionErrorCode> {
  /** The agent's own error response, classified. */
  readonly error: AgentError | undefined;

  constructor(
    code: AcpProviderSessionErrorCode,
    message: string,
    options: AgentProcessErrorOptions & { error?: AgentError } = {},
  ) {
    super(code, message, options);
    this.error = options.error;
  }
}

type Classification = Pick<OwnAgentError, 'category' | 'code' | 'message'>;

const PROTOCOL: Classification = {
  category: 'protocol',
  code: 'provider_protocol_error',
  message: 'The agent did not understand the request.',
};
const UNKNOWN: Classification = {
  category: 'unknown',
  code: 'provider_request_failed',
  message: 'The agent reported a failure.',
};
const STANDARD = new Map<number, Classification>([
  [
    RPC_CODES.authenticationRequired,
    { category: 'authentication', code: 'authentication_required', message: 'The agent needs a sign-in.' },
  ],
  [
    RPC_CODES.invalidParams,
    { category: 'invalid_request', code: 'invalid_request', message: 'The agent refused the request as invalid.' },
  ],
  [
    RPC_CODES.internal,
    { category: 'provider', code: 'provider_internal_error', message: 'The agent reported an internal error.' },
  ],
  [RPC_CODES.methodNotFound, PROTOCOL],
  [-32600, PROTOCOL],
  [-32700, PROTOCOL],
]);

/** Classifies an error response by its code. The agent's words may hold secrets, so none are copied. */
export function classifyRpcError(
  { code, message, data }: AcpRpcError,
  operation: string,
  dialect: AcpDialect,
): AgentError {
  const context = { operation, status: String(code) };
  const vendor = dialect.classifyError?.({ code, message, data });
  if (vendor) return { context, ...vendor };
  const classification = STANDARD.get(code) ?? UNKNOWN;
  const needsSignIn = classification.category === 'authentication';
  return {
    ...classification,
    recovery: needsSignIn ? { kind: 'user_action', action: 'authenticate' } : { kind: 'unknown' },
    context,
  };
}

export function hostTimeout(ms: number, what: string): { ms: number; error: () => Error } {
  const message = `${what} took more than ${ms} ms (limits.hostOperationTimeoutMs).`;
  return { ms, error: () => new AcpProviderSessionError('acp_host_operation_timeout', message) };
}
