import { ignore, retryableCleanup, settleAll } from '../../support/cleanup.js';
import { withDeadline } from '../../support/deadline.js';
import { hostTimeout } from '../errors.js';
import type { AcpLease, Awaitable } from './contracts.js';

export interface Held<Lease> {
  readonly lease: Lease;
  /** Waits at most the host-operation timeout. A lease that fails to release stays owned. */
  release(): Promise<void>;
}

/** Owns what the host lends, from the request for it until it has been released, however late it arrives. */
export class Leases {
  readonly #timeoutMs: number;
  readonly #owned = new Set<() => Promise<void>>();

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  /** Includes those still being acquired or released. */
  get size(): number {
    return this.#owned.size;
  }

  async acquire<Lease extends AcpLease>(
    what: string,
    signals: readonly (AbortSignal | undefined)[],
    create: (signal: AbortSignal) => Awaitable<Lease>,
  ): Promise<Held<Lease>> {
    let acquisition: Promise<Lease> | undefined;
    const cleanup = retryableCleanup(async () => {
      const lease = await acquisition?.catch(ignore);
      await lease?.release?.();
      this.#owned.delete(release);
    });
    const release = (): Promise<void> =>
      withDeadline({ timeout: hostTimeout(this.#timeoutMs, `Releasing ${what}`) }, cleanup);
    this.#owned.add(release);
    try {
      const lease = await withDeadline(
        { signals, timeout: hostTimeout(this.#timeoutMs, `Acquiring ${what}`) },
        (signal) => {
          acquisition = (async () => create(signal))();
          return acquisition;
        },
      );
      if (typeof lease?.release !== 'function')
        throw new TypeError(`The host returned ${what} without a release function.`);
      return { lease, release };
    } catch (error) {
      cleanup().catch(ignore);
      throw error;
    }
  }

  releaseAll(): Promise<void> {
    return settleAll([...this.#owned].map((release) => release()));
  }
}
