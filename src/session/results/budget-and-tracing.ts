import { Budget } from '../../conversation/spending/budget.js';
import type { Tracing } from '../../conversation/tracing/tracing.js';
import type { Warn } from '../../support/codes.js';
import type { Plan } from '../plan/types.js';

/** What a session shares with its delegates, to account for their work together. */
export interface BudgetAndTracing {
  readonly budget?: Budget;
  readonly tracing?: Tracing;
}

export async function openBudgetAndTracing(
  { budget, tracer, traceContent = false }: Plan,
  warn: Warn,
): Promise<BudgetAndTracing> {
  return {
    budget: budget && new Budget(budget, warn),
    tracing: tracer && new (await import('../../conversation/tracing/tracing.js')).Tracing(tracer, traceContent),
  };
}
