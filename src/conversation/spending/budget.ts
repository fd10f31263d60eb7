import * as z from 'zod';
import type { Warn } from '../../support/codes.js';
import { AcpHostError } from '../errors.js';
import type { TurnControl } from '../turn-contracts.js';

/** The most that a session and its delegates may use together. */
export interface BudgetLimits {
  readonly toolCalls?: number;
  readonly tokens?: number;
  readonly costUsd?: number;
}

export type BudgetName = keyof BudgetLimits;

export const budgetSchema = z.strictObject({
  toolCalls: z.int().nonnegative().optional(),
  tokens: z.int().positive().optional(),
  costUsd: z.number().positive().optional(),
});

/** Adds up what several conversations use, and cancels their turns once a limit is passed. */
export class Budget {
  readonly #limits: BudgetLimits;
  readonly #warn: Warn;
  readonly #used = { toolCalls: 0, tokens: 0, costUsd: 0 };
  readonly #doubts = new Set<string>();
  readonly runningTurns = new Set<TurnControl>();
  exceeded: BudgetName | undefined;

  constructor(limits: BudgetLimits, warn: Warn) {
    this.#limits = { ...limits };
    this.#warn = warn;
  }

  get spent(): Required<BudgetLimits> {
    return { ...this.#used };
  }

  charge(name: BudgetName, amount: number): void {
    this.#used[name] = rounded(this.#used[name] + Math.max(0, amount));
    if (this.exceeded || this.#used[name] <= (this.#limits[name] ?? Number.POSITIVE_INFINITY)) return;
    this.exceeded = name;
    for (const turn of this.runningTurns) turn.requestStop();
  }

  /** Warns, once, that a budget which was asked for counts less than was used. */
  doubt(name: BudgetName, reason: string): void {
    const message = `The budget "${name}" may not hold: ${reason}.`;
    if (this.#limits[name] === undefined || this.#doubts.has(message)) return;
    this.#doubts.add(message);
    this.#warn('budget_unmeasured', message);
  }

  assertNotExceeded(): void {
    if (!this.exceeded) return;
    const limit = `"${this.exceeded}" of ${this.#limits[this.exceeded]}`;
    throw new AcpHostError(
      'budget_exceeded',
      `The session has passed its budget ${limit}. Resume it with a new budget.`,
    );
  }
}

/** Removes the noise of binary fractions, so that 0.3 less 0.1 is 0.2. */
export function rounded(amount: number): number {
  return Number(amount.toFixed(12));
}
