import type { AgentError } from '../protocol/agent-error.js';
import { AgentProcessError, type AgentProcessErrorOptions } from '../support/errors.js';
import { type AcpRpcError, type AcpTransportErrorCode, RPC_CODES } from '../transport/errors.js';
import type { AcpDialect } from './dialect.js';

export type AcpProviderConnectionErrorCode =
  | 'acp_provider_process_platform_unsupported'
  | 'acp_provider_executable_not_found'
  | 'acp_provider_launch_failed'
  | 'acp_provider_invalid_lease'
  | 'acp_provider_stream_reused'
  | 'acp_provider_initialization_timeout'
  | 'acp_provider_initialization_failed'
  | 'acp_provider_version_unsupported'
  | 'acp_provider_negotiation_changed'
  | 'acp_provider_peer_closed'
  | AcpTransportErrorCode;

/** The agent could not be started, or its connection ended. */
export class AcpProviderConnectionError extends AgentProcessError<AcpProviderConnectionErrorCode> {}

export type AcpProviderSessionErrorCode =
  | 'acp_authentication_required'
  | 'acp_authentication_busy'
  | 'acp_authentication_method_unavailable'
  | 'acp_session_open_failed'
  | 'acp_session_resume_failed'
  | 'acp_session_open_timeout'
  | 'acp_session_queue_full'
  | 'acp_session_closed'
  | 'acp_history_anchor_unsupported'
  | 'acp_history_limit_exceeded'
  | 'acp_cancel_uncertain'
  | 'acp_configuration_catalog_unknown'
  | 'acp_configuration_stale'
  | 'acp_configuration_invalid_selection'
  | 'acp_configuration_unconfirmed'
  | 'acp_mcp_servers_invalid'
  | 'acp_mcp_transport_unsupported'
  | 'acp_host_operation_timeout';

/** A session could not be opened, or one of its operations was refused or failed. */
export class AcpProviderSessionError extends AgentProcessError<AcpProviderSessionErrorCode> {
  /** The agent's own error response, classified. Its text goes only to `onDiagnostic`. */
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

type Classification = Pick<AgentError, 'category' | 'code' | 'message'>;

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
