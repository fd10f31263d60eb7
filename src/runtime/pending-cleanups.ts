import type { AgentProviderKey } from '../protocol/ids.js';
import { ignore, retryableCleanup, settleAll } from '../support/cleanup.js';
import { untilAborted } from '../support/deadline.js';
import { AgentProviderContractError } from './errors.js';

type Cleanup = () => Promise<void>;

/**
 * What failed openings and finished sign-ins of one instance still hold. The instance takes no new work until all of
 * it is released: work waits for a cleanup that is running, and is refused after one that has failed.
 */
export class PendingCleanups {
  readonly #providerKey: AgentProviderKey;
  readonly #latestAttempts = new Map<Cleanup, Promise<void>>();

  constructor(providerKey: AgentProviderKey) {
    this.#providerKey = providerKey;
  }

  get isEmpty(): boolean {
    return this.#latestAttempts.size === 0;
  }

  /** Returns the function that runs or retries `release`. The cleanup is pending from its first call. */
  track(release: () => unknown): Cleanup {
    const releaseOnce = retryableCleanup(release);
    const cleanup = (): Promise<void> => {
      const attempt = releaseOnce().then(() => void this.#latestAttempts.delete(cleanup));
      this.#latestAttempts.set(cleanup, attempt);
      return attempt;
    };
    return cleanup;
  }

  /** Like `track`, for a cleanup whose first attempt has already failed elsewhere. */
  trackFailed(release: () => unknown): Cleanup {
    const cleanup = this.track(release);
    const failed = Promise.reject();
    failed.catch(ignore);
    this.#latestAttempts.set(cleanup, failed);
    return cleanup;
  }

  async awaitAll(signal: AbortSignal | undefined): Promise<void> {
    for (const attempt of this.#latestAttempts.values()) {
      await untilAborted(
        attempt.catch(() => Promise.reject(this.#refusal())),
        signal,
      );
    }
  }

  retryAll(): Promise<void> {
    return settleAll([...this.#latestAttempts.keys()].map((cleanup) => cleanup()));
  }

  #refusal(): Error {
    const message =
      "A failed opening or sign-in still holds resources. Call retryCleanup() on the failed opening's error, or dispose of the instance.";
    return new AgentProviderContractError(this.#providerKey, 'cleanup_pending', message);
  }
}
