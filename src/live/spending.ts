import type { OpenSessionOptions, Session } from '../session/index.js';
import { CodedError } from '../support/errors.js';
import type { Entry } from './entries.js';

type Budget = OpenSessionOptions['budget'];
type Spent = NonNullable<Session['spent']>;

const NAMES = ['toolCalls', 'tokens', 'costUsd'] as const;
const NOTHING: Spent = { toolCalls: 0, tokens: 0, costUsd: 0 };

/** Adds up what a chat's sessions use, so that one budget covers them all. */
export class Spending {
  /** All but what the latest session has counted. */
  #earlier: Spent | undefined;
  #session: Session | undefined;
  #budget: Budget;
  /** The part of the latest session's first report of the cost that it may not have counted. */
  #firstCostUsd: number | undefined;
  #isFirstCostSettled = false;

  constructor(stored: Spent | undefined) {
    this.#earlier = stored;
  }

  get total(): Spent | undefined {
    const own = this.#session?.spent;
    if (!own) return this.#earlier;
    const total = { ...(this.#earlier ?? NOTHING) };
    for (const name of NAMES) total[name] += own[name];
    total.costUsd += this.#firstCostUsd ?? 0;
    return total;
  }

  /** Opens a session with what is left of the budget. */
  async open(budget: Budget, open: (left: Budget) => Promise<Session>): Promise<Session> {
    this.#earlier = this.total;
    this.#session = this.#firstCostUsd = undefined;
    this.#isFirstCostSettled = false;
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

  /**
   * A resumed session cannot tell how much of the first total that it hears is new, unless the agent gave one at the
   * opening. The total may have started again, so all of it counts, until a result shows that the session knew.
   */
  hear(entry: Entry): void {
    if (entry.type === 'event' && entry.event.type === 'usage.observed') {
      const { cost } = entry.event.payload;
      if (cost?.currency === 'USD') this.#firstCostUsd ??= this.#earlier ? cost.amount : 0;
    } else if (entry.type === 'prompt.ended' && entry.ending.kind === 'result') {
      if (entry.ending.result.cost && !this.#isFirstCostSettled) this.#firstCostUsd = 0;
      // Any later result has a cost, which says nothing of the first.
      this.#isFirstCostSettled = true;
    }
  }
}
