import type { AgentEvent, AgentTurnCompletion } from '../../protocol/events.js';
import { NOT_DISPATCHED_REASON } from '../../runtime/not-dispatched.js';
import { quote } from '../../support/text.js';
import type { Review, TurnControl, TurnStep } from '../turn-contracts.js';
import type { TurnResult } from '../turn-result.js';
import { type Budget, rounded } from './budget.js';
import { inclusiveUsage, sum, type Usage } from './tokens.js';

type Cost = NonNullable<TurnResult['cost']>;

interface Metered {
  readonly agentName: string;
  readonly usageScope: TurnResult['usageScope'];
  readonly outputIncludesThoughts?: boolean;
  /** Some agents go on with the running cost of an earlier session, and some start again. */
  readonly continues: boolean;
  readonly budget: Budget | undefined;
}

/** Measures what one conversation uses. Agents report cost as a running total, and tokens for each prompt. */
export class Meter implements TurnStep {
  readonly #of: Metered;
  /** The running total in the order of the wire, and as far as the turn's reader has come. */
  #total: number | undefined;
  #readTotal: number | undefined;
  #cost: Cost | 'unknown' | undefined;
  #earlierUsage: Usage;
  /** For an agent whose usage covers the session. */
  #sessionUsage: Usage;
  #turn: TurnControl | undefined;
  /** The latest turn's own tokens so far, as `inclusiveUsage` counts them. */
  turnUsage: Usage;

  constructor(metered: Metered) {
    this.#of = metered;
    this.#total = metered.continues ? undefined : 0;
  }

  get isUrgent(): boolean {
    return this.#of.budget !== undefined;
  }

  /** Gets each running total as it arrives, in a turn or not. */
  readonly onCost = ({ amount, currency }: Cost): void => {
    if (currency !== 'USD') this.#doubt('costUsd', 'reports its cost in another currency');
    else if (this.#total !== undefined) this.#of.budget?.charge('costUsd', growth(this.#total, amount));
    this.#total = amount;
  };

  beforePrompt(): void {
    this.#of.budget?.assertNotExceeded();
    this.#readTotal = this.#total;
  }

  observe({ type, payload }: AgentEvent, turn: TurnControl): void {
    if (type === 'turn.started') this.#begin(turn);
    else if (type === 'usage.observed' && payload.cost) this.#addCost(payload.cost);
    else if (type === 'item.started' && payload.details && 'toolKind' in payload.details)
      this.#of.budget?.charge('toolCalls', 1);
  }

  /** Charges one answer, and gives it the usage of all the turn's answers so far. */
  review(completion: AgentTurnCompletion): Review {
    const addsUp = this.#of.usageScope !== 'last_model_call' && this.#of.usageScope !== 'session';
    const usage = addsUp ? sum(this.#earlierUsage, completion.usage) : (completion.usage ?? this.#earlierUsage);
    // A budget that this passes refuses the next prompt. It must not cancel the answer that has come.
    const turn = this.#turn;
    if (turn) this.#of.budget?.runningTurns.delete(turn);
    this.#chargeTokens(completion.usage);
    if (turn) this.#of.budget?.runningTurns.add(turn);
    this.#earlierUsage = usage;
    return { ending: usage ? { ...completion, usage } : completion };
  }

  conclude(completion?: AgentTurnCompletion): void {
    if (this.#turn) this.#of.budget?.runningTurns.delete(this.#turn);
    this.#turn = undefined;
    if (!completion) return;
    const { outcome, usage } = completion;
    if (this.#cost === 'unknown')
      this.#doubt('costUsd', 'did not say what the conversation had cost before it was resumed');
    if (usage && this.#of.usageScope === 'last_model_call')
      this.#doubt('tokens', "reports only the tokens of a turn's last model call");
    if (outcome !== 'completed') return;
    if (!usage) this.#doubt('tokens', 'reports no tokens');
    if (!this.#cost) this.#doubt('costUsd', 'reports no cost');
    else if (this.#total === 0) this.#doubt('costUsd', 'reports a cost of 0, so it may have no price for its model');
  }

  report(completion?: AgentTurnCompletion): Pick<TurnResult, 'cost' | 'usageScope' | 'budgetExceeded'> {
    const { usage, reason } = completion ?? {};
    const { usageScope, budget } = this.#of;
    return {
      ...(typeof this.#cost === 'object' && reason !== NOT_DISPATCHED_REASON && { cost: this.#cost }),
      ...(usage && usageScope && { usageScope }),
      ...(budget?.exceeded && { budgetExceeded: budget.exceeded }),
    };
  }

  #begin(turn: TurnControl): void {
    const { budget } = this.#of;
    this.#turn = turn;
    this.#cost = this.#earlierUsage = this.turnUsage = undefined;
    budget?.runningTurns.add(turn);
    if (budget?.exceeded) turn.requestStop();
  }

  #chargeTokens(reported: Usage): void {
    if (!reported) return;
    const usage = inclusiveUsage(reported, this.#of.outputIncludesThoughts);
    const before = this.#sessionUsage;
    if (this.#of.usageScope === 'session') this.#sessionUsage = usage;
    // A total that falls has started again.
    const own = (usage.totalTokens ?? 0) < (before?.totalTokens ?? 0) ? usage : sum(usage, before, -1);
    this.turnUsage = sum(this.turnUsage, own);
    this.#of.budget?.charge('tokens', own?.totalTokens ?? 0);
  }

  #addCost({ amount, currency }: Cost): void {
    const before = this.#readTotal;
    this.#readTotal = amount;
    if (before === undefined || this.#cost === 'unknown') this.#cost = 'unknown';
    else this.#cost = { amount: rounded((this.#cost?.amount ?? 0) + growth(before, amount)), currency };
  }

  #doubt(name: 'tokens' | 'costUsd', reason: string): void {
    this.#of.budget?.doubt(name, `${quote(this.#of.agentName)} ${reason}`);
  }
}

/** A total that falls has started again, as after a cleared conversation. */
function growth(before: number, now: number): number {
  return rounded(now >= before ? now - before : now);
}
