import type { Changes, ChangeTracker } from '../../changes/change-tracker.js';
import type { CheckedOutput } from '../../conversation/output/checked-output.js';
import type { Meter } from '../../conversation/spending/meter.js';
import type { TurnInput } from '../../conversation/turn-contracts.js';
import type { TurnResult } from '../../conversation/turn-result.js';
import { AgentOutcomeUnknownError } from '../../runtime/errors.js';
import type { Warn } from '../../support/codes.js';
import { assertCarries, type Placement } from '../placements/placement.js';
import type { PromptOptions } from '../prompt.js';

const DEFAULT_OUTPUT_RETRIES = 2;

type Turn = TurnInput<TurnResult>;

/** Adds checked output and real changes to the turns that ask for them. Their code is loaded only then. */
export class TurnExtras {
  readonly #placement: Placement;
  readonly #meter: Meter;
  readonly #warn: Warn;
  #isClosed = false;
  #tracker: Promise<ChangeTracker> | undefined;

  constructor(placement: Placement, meter: Meter, warn: Warn) {
    this.#placement = placement;
    this.#meter = meter;
    this.#warn = warn;
  }

  addTo(turn: Turn, { output, outputRetries = DEFAULT_OUTPUT_RETRIES, trackChanges }: PromptOptions): Turn {
    const tracked = trackChanges ? this.#withChanges(turn) : turn;
    return output ? this.#withOutput(tracked, output, outputRetries) : tracked;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await (await this.#tracker)?.close();
  }

  #withOutput(turn: Turn, schema: NonNullable<PromptOptions['output']>, retries: number): Turn {
    let checked: CheckedOutput | undefined;
    const load = async (): Promise<CheckedOutput> => {
      const { CheckedOutput } = await import('../../conversation/output/checked-output.js');
      const { compileOutputSchema } = await import('../../conversation/output/output-schema.js');
      checked = new CheckedOutput(compileOutputSchema(schema), retries, this.#warn);
      return checked;
    };
    return {
      ...turn,
      parts: () => Promise.all([turn.parts(), load()]).then(([parts, output]) => [...parts, output.request()]),
      observers: [...turn.observers, { observe: (event) => checked?.observe(event) }],
      // The prompt is sent only once the check is loaded.
      followUp: (completion) => (checked as CheckedOutput).followUp(this.#meter.addAnswer(completion)),
      toResult(completion) {
        const verdict = checked?.verdict;
        const result = turn.toResult(completion);
        if (!verdict) return result;
        return 'value' in verdict ? { ...result, output: verdict.value } : { ...result, outputIssues: verdict.issues };
      },
    };
  }

  #withChanges(turn: Turn): Turn {
    assertCarries(this.#placement, 'local paths', 'trackChanges');
    let finish = async (): Promise<Changes> => ({ changes: [], patch: '' });
    let changes: Changes | undefined;
    return {
      ...turn,
      prepare: async (signal) => {
        signal.throwIfAborted();
        // The prompt is about to be refused, and nothing would remove a new tracker's folder.
        if (this.#isClosed) return;
        this.#tracker ??= import('../../changes/change-tracker.js').then(
          ({ ChangeTracker }) => new ChangeTracker(this.#placement.cwd, this.#warn),
        );
        finish = await (await this.#tracker).begin(signal);
      },
      async conclude(error) {
        changes = await finish();
        if (error instanceof AgentOutcomeUnknownError) Object.assign(error, changes);
      },
      toResult: (completion) => ({ ...turn.toResult(completion), ...changes }),
    };
  }
}
