import type { AgentEvent, TurnResult } from '../../session/index.js';
import { safeLine } from './style.js';

type Tokens = Partial<Pick<TurnResult, 'usage' | 'usageScope'>>;
type Context = AgentEvent<'usage.observed'>['payload'];

const count = (tokens: number): string => tokens.toLocaleString('en-US');

/** Says so if the agent's figures cover less or more than the turn. A missing one is left out, not shown as zero. */
export function describeTokens({ usage = {}, usageScope }: Tokens): string {
  const figures = [
    usage.inputTokens !== undefined && `${count(usage.inputTokens)} tokens in`,
    usage.outputTokens !== undefined && `${count(usage.outputTokens)} out`,
  ];
  const text = joinFigures(figures);
  if (text && usageScope === 'last_model_call') return `at least ${text}`;
  return text && usageScope === 'session' ? `${text} so far` : text;
}

export function describeContext({ usedTokens, maxTokens }: Context): string {
  return `context ${count(usedTokens)} of ${count(maxTokens)}`;
}

export function describeCost({ amount, currency }: NonNullable<Context['cost']>): string {
  return `${Number(amount.toFixed(4))} ${safeLine(currency)}`;
}

export function joinFigures(figures: readonly (string | false | undefined)[]): string {
  return figures.filter(Boolean).join(' · ');
}
