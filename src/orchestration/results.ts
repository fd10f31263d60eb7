import { NOT_DISPATCHED_REASON } from '../runtime/not-dispatched.js';
import { CodedError } from '../support/errors.js';
import { firstUnits } from '../support/text.js';
import type { DelegationResult } from './contracts.js';
import { DelegationError } from './errors.js';

export const MAX_MESSAGE_LENGTH = 2000;
const WITHHELD = 'The cause may hold secrets, so only the host that ran the child was told it.';

export const NOT_DISPATCHED: DelegationResult = Object.freeze({
  outcome: 'canceled',
  text: '',
  truncated: false,
  reason: NOT_DISPATCHED_REASON,
});

/** A result is stored and shown to a model. Other errors than ours may quote the agent or the host, and so a secret. */
export function resultOfError(outcome: 'failed' | 'unknown', cause: unknown): DelegationResult {
  const code = cause instanceof CodedError ? String(cause.code) : 'executor_failed';
  const message = cause instanceof DelegationError ? firstUnits(cause.message, MAX_MESSAGE_LENGTH) : WITHHELD;
  return { outcome, text: '', truncated: false, error: { code, message } };
}
