import type { TurnResult } from '../../session/index.js';
import { shorten } from '../../support/text.js';
import { EXIT } from '../failures.js';
import { safeLine } from '../view/style.js';
import type { Contender } from './contender.js';

export const UNKNOWN = '?';
export const AT_LEAST = '≥';
/** For what does not exist, such as the check of an agent that never started. */
export const NONE = '-';
const MAX_NAME_LENGTH = 24;

export const COLUMNS = [
  'agent',
  'outcome',
  'check',
  'files',
  'lines',
  'tools',
  'time',
  'tokens',
  'cost',
  'workspace',
] as const;

/** A contender's row of the table, safe to print. */
export type Figures = Record<(typeof COLUMNS)[number], string>;

export function figuresOf(contender: Contender): Figures {
  const { turn, result, workspace, lines, toolCalls, flags } = contender;
  const facts = result ?? turn?.soFar;
  const { exitCode, attempts = 0 } = facts?.verification ?? {};
  // An agent's figures leave out its delegates, and may lack the model call that was cut short.
  const isWhole =
    !flags.delegate?.length && (result?.outcome === 'completed' || (attempts > 0 && !result?.cancelRequested));
  const ifStarted = (figure: string | undefined): string => (facts ? (figure ?? UNKNOWN) : NONE);
  return {
    agent: titleOf(contender),
    outcome: outcomeOf(contender),
    check: attempts === 0 ? NONE : `${exitCode === 0 ? 'passed' : 'failed'}, try ${attempts}`,
    files: ifStarted(workspace?.changes?.length.toString()),
    lines: ifStarted(lines && `+${lines.added} -${lines.removed}`),
    tools: ifStarted(`${flags.delegate?.length ? AT_LEAST : ''}${toolCalls}`),
    time: ifStarted(facts && formatDuration(facts.durationMs)),
    tokens: ifStarted(result && formatTokens(result, isWhole)),
    cost: ifStarted(formatCost(facts?.cost, isWhole)),
    workspace: workspace?.state === 'kept' ? workspace.id : NONE,
  };
}

export function titleOf({ number, name }: Contender): string {
  return `${safeLine(shorten(name, MAX_NAME_LENGTH))} #${number}`;
}

export function outcomeOf({ failure, turn, result }: Contender): string {
  if (!failure) return 'succeeded';
  if (failure.exitCode === EXIT.outcomeUnknown) return 'unknown';
  if (!turn || !result) return 'not started';
  if (failure.exitCode === EXIT.timedOut) return 'timed out';
  return failure.code === 'interrupted' ? 'canceled' : 'failed';
}

export function formatDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${(ms / 1000).toFixed(1)}s`;
  return `${Math.floor(seconds / 60)}m${`${seconds % 60}`.padStart(2, '0')}s`;
}

/** No turn takes 0 tokens, so that figure means that the agent does not count them. */
function formatTokens({ usage = {}, usageScope }: TurnResult, isWhole: boolean): string | undefined {
  const { totalTokens, inputTokens = 0, outputTokens = 0 } = usage;
  const tokens = totalTokens || inputTokens + outputTokens;
  // The conversation has one turn, so a figure for the session is that turn's.
  const isExact = isWhole && totalTokens && (usageScope === 'turn' || usageScope === 'session');
  return tokens > 0 ? `${isExact ? '' : AT_LEAST}${tokens.toLocaleString('en-US')}` : undefined;
}

/** Agents report a cost of 0 for a model whose price they do not know. */
function formatCost(cost: TurnResult['cost'], isWhole: boolean): string | undefined {
  if (!cost?.amount) return undefined;
  const amount = cost.amount < 0.1 ? Number(cost.amount.toPrecision(2)) : cost.amount.toFixed(2);
  const money = cost.currency === 'USD' ? `$${amount}` : `${amount} ${safeLine(shorten(cost.currency, 8))}`;
  return `${isWhole ? '' : AT_LEAST}${money}`;
}
