import type { PromptResponse } from '@agentclientprotocol/sdk';
import type { AgentError, OwnAgentError } from '../../protocol/agent-error.js';
import { type AgentTurnCompletion, USAGE_COUNTERS } from '../../protocol/events.js';
import type { Warn } from '../../support/codes.js';
import { isRecord } from '../../support/options.js';
import { RPC_CODES } from '../../transport/errors.js';
import type { AcpResponse } from '../../transport/outgoing-requests.js';
import { detailOf } from '../detail.js';
import { classifyRpcError } from '../errors.js';
import type { ProviderSettings } from '../options.js';

/** Why the host asked the agent to stop, named for the outcome that a confirmation gives. */
export type StopCause = 'canceled' | 'expired';

interface Circumstances {
  readonly stopCause: StopCause | undefined;
  /** A failure that the dialect found among the updates. */
  readonly reportedFailure: AgentError | undefined;
  readonly settings: ProviderSettings;
}

const KNOWN_ENDINGS: readonly string[] = ['end_turn', 'max_tokens', 'max_turn_requests', 'refusal'];
const NAMES_A_REASON = /error|message|reason|detail|refusal/i;
/** Only tolerant parsing lets such a reason through. */
const UNKNOWN_REASON: OwnAgentError = {
  category: 'protocol',
  code: 'stop_reason_unknown',
  message: 'The agent ended the turn with a reason that ACP does not have. Check its work before you rely on it.',
  recovery: { kind: 'unknown' },
};

/** The agent's response decides the outcome, even after a cancel, unless `strictEndings` is on. */
export function completionOf(
  response: AcpResponse<PromptResponse>,
  { stopCause, reportedFailure, settings }: Circumstances,
): AgentTurnCompletion {
  const requested = stopCause && { cancelRequested: true };
  if ('error' in response) {
    if (stopCause && response.error.code === RPC_CODES.canceled)
      return { outcome: stopCause, reason: 'cancelled', ...requested };
    const error = classifyRpcError(response.error, 'session/prompt', settings.dialect);
    return {
      outcome: 'failed',
      error,
      ...detailOf([response.error.message, response.error.data], settings),
      ...requested,
    };
  }
  const reason = response.result.stopReason;
  const usage = usageOf(Reflect.get(response.result, 'usage'));
  const facts = { reason, ...requested, ...(usage && { usage }) };
  if (reason === 'cancelled') return { outcome: stopCause ?? 'canceled', ...facts };
  const error = reportedFailure ?? (KNOWN_ENDINGS.includes(reason) ? undefined : UNKNOWN_REASON);
  const notes = error || reason === 'refusal' ? Object.entries(response.result._meta ?? {}) : [];
  const detail = detailOf(
    notes.flatMap(([name, note]) => (NAMES_A_REASON.test(name) ? [note] : [])),
    settings,
  );
  if (error) return { outcome: 'failed', error, ...facts, ...detail };
  // Some agents stop as they were asked to, and still say `end_turn`.
  const stopped = settings.strictEndings && reason === 'end_turn' ? stopCause : undefined;
  return { outcome: stopped ?? 'completed', ...facts, ...detail };
}

/** The warning for a turn that the agent calls complete although it said and did nothing. */
export function describeSilence(
  { outcome, reason }: AgentTurnCompletion,
  stopCause: StopCause | undefined,
  tolerant: boolean,
): Parameters<Warn> | undefined {
  if (outcome === 'failed' || reason !== 'end_turn') return undefined;
  const hint = 'That can hide a failed sign-in or an empty quota.';
  if (!stopCause) return ['empty_turn', `The agent ended the turn without any output. ${hint}`];
  if (stopCause !== 'expired' || !tolerant) return undefined;
  return [
    'empty_turn',
    `The deadline passed with no output from the agent, which then called the turn complete. ${hint}`,
  ];
}

/** Most agents send `usage`, but the stable schema does not have it, so nothing has checked it yet. */
function usageOf(reported: unknown): AgentTurnCompletion['usage'] {
  if (!isRecord(reported)) return undefined;
  const counters = USAGE_COUNTERS.filter((name) => Number.isFinite(reported[name]));
  return counters.length > 0 ? Object.fromEntries(counters.map((name) => [name, reported[name]])) : undefined;
}
