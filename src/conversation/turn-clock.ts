import type { TurnStep } from './turn-contracts.js';
import type { TurnResult } from './turn-result.js';

/** Times one turn, from its first prompt to the end of its last check. */
export class TurnClock implements TurnStep {
  #startMs: number | undefined;
  #endMs: number | undefined;

  onDispatch(): void {
    this.#startMs ??= performance.now();
  }

  conclude(): void {
    this.#endMs = performance.now();
  }

  report(): Pick<TurnResult, 'durationMs'> {
    const endMs = this.#endMs ?? performance.now();
    return { durationMs: Math.round(endMs - (this.#startMs ?? endMs)) };
  }
}
