import type { Warn } from '../support/codes.js';

/** What a sandbox gives to each of the parts that set it up. */
export interface Lifecycle {
  readonly warn: Warn;
  /** Takes what must be undone when the sandbox has ended, or has failed to start. */
  addCleanup(cleanUp: () => unknown): void;
}
