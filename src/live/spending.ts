import type { OpenSessionOptions, Session } from '../session/index.js';
import { CodedError } from '../support/errors.js';
import type { Entry } from './entries.js';

type Budget = OpenSessionOptions['budget'];
type Spent = NonNullable<Session['spent']> & { readonly reportedCostUsd?: number };

const NAMES = ['toolCalls', 'tokens', 'costUsd'] as const;
const NOTHING: Spent = { toolCalls: 0, tokens: 0, costUsd: 0 };

/** Adds up what a chat's sessions use, so that one budget covers them all. */
export class Spending {
  /** All but what the latest session has counted. */
  #earlier: Spent | undefined;
  #session: Session | undefined;
  #budget: Budget;
  #reportedCostUsd: number | undefined;
  /** What the turn's first report of the cost added to the running total. */
  #firstGrowthUsd: number | undefined;

  constructor(stored: Spent | undefined) {
    this.#earlier = stored;
    this.#reportedCostUsd = stored?.reportedCostUsd;
  }

  get total(): Spent | undefined {
    const own = this.#session?.spent;
    if (!own) return this.#earlier;
    const total = { ...(this.#earlier ?? NOTHING), reportedCostUsd: this.#reportedCostUsd };
    for (const name of NAMES) total[name] += own[name];
    return total;
  }

  /** Opens a session with what is left of the budget. */
  async open(budget: Budget, open: (left: Budget) => Promise<Session>): Promise<Session> {
    this.#earlier = this.total;
    this.#session = undefined;
    this.#budget = budget;
    this.#session = await open(this.left());
    return this.#session;
  }

  /** Throws if nothing is left. */
  left(): Budget {
    const { total } = this;
    if (!this.#budget || !total) return this.#budget;
    const left = { ...this.#budget };
    for (const name of NAMES) {
      if (left[name] === undefined) continue;
      left[name] -= total[name];
      // A turn needs tokens and money, but can do without tools.
      if (name === 'toolCalls' ? left[name] < 0 : left[name] <= 0)
        throw new CodedError('budget_exceeded', `The chat has used up its budget "${name}".`);
    }
    return left;
  }

  /** A resumed session cannot count the first cost that it hears of, since only the chat knows the total before. */
  hear(entry: Entry): void {
    if (entry.type === 'prompt.started') this.#firstGrowthUsd = undefined;
    else if (entry.type === 'event' && entry.event.type === 'usage.observed') {
      const { cost } = entry.event.payload;
      if (cost?.currency !== 'USD') return;
      const before = this.#reportedCostUsd ?? cost.amount;
      // A total that falls has started again.
      this.#firstGrowthUsd ??= cost.amount < before ? cost.amount : cost.amount - before;
      this.#reportedCostUsd = cost.amount;
    } else if (entry.type === 'prompt.ended' && entry.ending.kind === 'result' && !entry.ending.result.cost)
      this.#earlier &&= { ...this.#earlier, costUsd: this.#earlier.costUsd + (this.#firstGrowthUsd ?? 0) };
  }
}
