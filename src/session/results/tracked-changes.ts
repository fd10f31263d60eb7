import type { Changes, ChangeTracker } from '../../changes/change-tracker.js';
import type { TurnStep } from '../../conversation/turn-contracts.js';
import type { Warn } from '../../support/codes.js';
import { assertCarries, type Placement } from '../placements/placement.js';

/** Finds the real changes of the turns that ask for them. Its code is loaded only then. */
export class TrackedChanges {
  readonly #placement: Placement;
  readonly #warn: Warn;
  #isClosed = false;
  #tracker: Promise<ChangeTracker> | undefined;

  constructor(placement: Placement, warn: Warn) {
    this.#placement = placement;
    this.#warn = warn;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await (await this.#tracker)?.close();
  }

  step(): TurnStep {
    assertCarries(this.#placement, 'local paths', 'trackChanges');
    let finish = async (): Promise<Changes> => ({ changes: [], patch: '' });
    let changes: Changes | undefined;
    return {
      prepare: async (signal) => {
        // The prompt is about to be refused, and nothing would remove a new tracker's folder.
        if (this.#isClosed) return;
        this.#tracker ??= import('../../changes/change-tracker.js').then(
          ({ ChangeTracker }) => new ChangeTracker(this.#placement.cwd, this.#warn),
        );
        finish = await (await this.#tracker).begin(signal);
      },
      async conclude() {
        changes = await finish();
      },
      report: (completion) => changes ?? (completion && { changes: [], patch: '' }),
    };
  }
}
