import type { Code } from '../support/codes.js';
import { CodedError } from '../support/errors.js';

export type AcpTransportErrorCode = Code<'transport'>;

/** The connection failed, or the client refused to send something. */
export class AcpTransportError extends CodedError<AcpTransportErrorCode> {}

export function malformed(problem: string): AcpTransportError {
  return new AcpTransportError('acp_malformed_message', `The agent broke the protocol: ${problem}.`);
}

export const RPC_CODES = {
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  canceled: -32800,
  authenticationRequired: -32000,
  resourceNotFound: -32002,
} as const;

/**
 * A JSON-RPC error response. A request rejects with the agent's, whose `message` and `data` are untrusted.
 * A handler throws one to choose the response; anything else that it throws is answered as an internal error.
 */
export class AcpRpcError extends Error {
  override readonly name = 'AcpRpcError';
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}
