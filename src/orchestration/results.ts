import { CodedError } from '../support/errors.js';
import type { DelegationResult } from './contracts.js';

const MAX_MESSAGE_LENGTH = 2000;

export const NOT_DISPATCHED: DelegationResult = Object.freeze({
  outcome: 'canceled',
  text: '',
  truncated: false,
  reason: 'not_dispatched',
});

/** A result is stored and shown to a model. Only our own errors are written for that: others can hold secrets. */
export function resultOfError(outcome: 'failed' | 'unknown', cause: unknown): DelegationResult {
  const error =
    cause instanceof CodedError
      ? { code: String(cause.code), message: cause.message.slice(0, MAX_MESSAGE_LENGTH) }
      : { code: 'executor_failed', message: 'The child could not be run. The host has the cause, through onError.' };
  return { outcome, text: '', truncated: false, error };
}
