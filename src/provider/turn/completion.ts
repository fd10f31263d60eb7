import type { PromptResponse } from '@agentclientprotocol/sdk';
import type { AgentError } from '../../protocol/agent-error.js';
import { type AgentTurnCompletion, USAGE_COUNTERS } from '../../protocol/events.js';
import { isRecord } from '../../support/options.js';
import { RPC_CODES } from '../../transport/errors.js';
import type { AcpResponse } from '../../transport/outgoing-requests.js';
import type { AcpDialect } from '../dialect.js';
import { classifyRpcError } from '../errors.js';

/** Why the host asked the agent to stop, named for the outcome that a confirmation gives. */
export type StopCause = 'canceled' | 'expired';

interface Circumstances {
  readonly stopCause: StopCause | undefined;
  /** A failure that the dialect found among the updates. */
  readonly reportedFailure: AgentError | undefined;
  readonly dialect: AcpDialect;
}

/** The agent's response decides the outcome, even after a cancel. */
export function completionOf(
  response: AcpResponse<PromptResponse>,
  { stopCause, reportedFailure, dialect }: Circumstances,
): AgentTurnCompletion {
  const requested = stopCause && { cancelRequested: true };
  if ('error' in response) {
    if (stopCause && response.error.code === RPC_CODES.canceled)
      return { outcome: stopCause, reason: 'cancelled', ...requested };
    return { outcome: 'failed', error: classifyRpcError(response.error, 'session/prompt', dialect), ...requested };
  }
  const reason = response.result.stopReason;
  const usage = usageOf(Reflect.get(response.result, 'usage'));
  const facts = { reason, ...requested, ...(usage && { usage }) };
  if (reason === 'cancelled') return { outcome: stopCause ?? 'canceled', ...facts };
  return reportedFailure ? { outcome: 'failed', error: reportedFailure, ...facts } : { outcome: 'completed', ...facts };
}

/** Most agents send `usage`, but the stable schema does not have it, so nothing has checked it yet. */
function usageOf(reported: unknown): AgentTurnCompletion['usage'] {
  if (!isRecord(reported)) return undefined;
  const counters = USAGE_COUNTERS.filter((name) => Number.isFinite(reported[name]));
  return counters.length > 0 ? Object.fromEntries(counters.map((name) => [name, reported[name]])) : undefined;
}
