import type { PromptResponse, StopReason } from '@agentclientprotocol/sdk';
import type { Failure, PromptEnding } from '../live/index.js';
import { codeOf, messageOf } from '../support/errors.js';
import { RPC_CODES } from '../transport/agent-side.js';
import { AcpRpcError } from '../transport/index.js';

const STOP_REASONS: readonly unknown[] = ['end_turn', 'max_tokens', 'max_turn_requests', 'refusal'];
const RPC_CODE_OF = new Map<unknown, number>([
  ['acp_authentication_required', RPC_CODES.authenticationRequired],
  ['session_not_found', RPC_CODES.resourceNotFound],
  ...[
    'invalid_options',
    'folder_not_found',
    'attachment_unusable',
    'asking_mode_conflict',
    'setting_unknown',
    'setting_value_unknown',
  ].map((code) => [code, RPC_CODES.invalidParams] as const),
]);

export function invalidParams(message: string): AcpRpcError {
  return new AcpRpcError(RPC_CODES.invalidParams, message);
}

export function toRpcError(error: unknown): AcpRpcError {
  if (error instanceof AcpRpcError) return error;
  const [code, detail] = [codeOf(error), Object(error).detail].map((text) =>
    typeof text === 'string' ? text : undefined,
  );
  return fromFailure({ code, message: messageOf(error), detail });
}

/** Only a turn that the agent finished, or that was canceled, has a response. Any other ending is thrown. */
export function responseTo(ending: PromptEnding): PromptResponse {
  if (ending.kind === 'unknown') throw fromFailure(ending.error, 'unknown');
  if (ending.kind === 'not_sent') {
    if (ending.error) throw fromFailure(ending.error, 'not_sent');
    return { stopReason: 'cancelled' };
  }
  const { outcome, reason, error, detail, usage, budgetExceeded } = ending.result;
  if (error) {
    const rpcCode = error.category === 'authentication' ? RPC_CODES.authenticationRequired : RPC_CODES.internal;
    throw fromFailure({ code: error.code, message: error.message, detail }, outcome, rpcCode);
  }
  if (outcome === 'canceled' && budgetExceeded)
    throw fromFailure({ code: 'budget_exceeded', message: `The budget "${budgetExceeded}" is used up.` }, outcome);
  if (outcome === 'canceled') return { stopReason: 'cancelled', ...(usage && { usage }) };
  if (outcome === 'completed' && STOP_REASONS.includes(reason))
    return { stopReason: reason as StopReason, ...(usage && { usage }) };
  throw fromFailure({ code: 'turn_stopped', message: `The turn stopped early: ${reason ?? outcome}.` }, outcome);
}

function fromFailure(
  { code, message, detail }: Failure,
  outcome?: string,
  rpcCode = RPC_CODE_OF.get(code),
): AcpRpcError {
  const text = detail ? `${message} The agent said: ${detail}` : message;
  return new AcpRpcError(rpcCode ?? RPC_CODES.internal, text, { code, outcome });
}
