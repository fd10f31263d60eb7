import { Budget } from '../../conversation/spending/budget.js';
import type { Tracing } from '../../conversation/tracing/tracing.js';
import type { Warn } from '../../support/codes.js';
import { invalidOptions } from '../../support/errors.js';
import type { OpenSessionOptions } from '../options.js';

/** What a session shares with its delegates, to account for their work together. */
export interface Accounts {
  readonly budget?: Budget;
  readonly tracing?: Tracing;
}

export async function openAccounts(
  { budget, tracer, traceContent = false }: OpenSessionOptions,
  warn: Warn,
): Promise<Accounts> {
  if (traceContent && !tracer) throw invalidOptions('traceContent needs a tracer.');
  return {
    budget: budget && new Budget(budget, warn),
    tracing: tracer && new (await import('../../conversation/tracing/tracing.js')).Tracing(tracer, traceContent),
  };
}
