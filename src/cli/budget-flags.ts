import { type Command, InvalidArgumentError } from 'commander';
import type { OpenSessionOptions, TurnResult } from '../session/index.js';
import { CommandError, EXIT } from './failures.js';
import { wholeNumberFrom } from './flag-values.js';

const FLAG_OF = { toolCalls: '--budget-tool-calls', tokens: '--budget-tokens', costUsd: '--budget-usd' } as const;

export interface BudgetFlags {
  readonly budgetToolCalls?: number;
  readonly budgetTokens?: number;
  readonly budgetUsd?: number;
}

export function addBudgetFlags(command: Command): Command {
  return command
    .option(`${FLAG_OF.toolCalls} <count>`, 'stop after this many tool calls', wholeNumberFrom(0))
    .option(`${FLAG_OF.tokens} <count>`, 'fail past this many tokens; known only after a turn', wholeNumberFrom(1))
    .option(`${FLAG_OF.costUsd} <dollars>`, 'stop past this cost, if and when the agent reports it', parseDollars);
}

export function budgetOf(flags: BudgetFlags): OpenSessionOptions['budget'] {
  const budget = { toolCalls: flags.budgetToolCalls, tokens: flags.budgetTokens, costUsd: flags.budgetUsd };
  return Object.values(budget).some((limit) => limit !== undefined) ? budget : undefined;
}

export function failureOfBudget({ budgetExceeded }: TurnResult): CommandError | undefined {
  if (!budgetExceeded) return undefined;
  return new CommandError(
    'budget_exceeded',
    `The agent used more than ${FLAG_OF[budgetExceeded]} allows.`,
    EXIT.failed,
  );
}

function parseDollars(text: string): number {
  if (/^\d{0,15}\.?\d{1,15}$/.test(text.trim()) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Expected an amount above 0, with no currency sign, such as 2 or 0.50.');
}
