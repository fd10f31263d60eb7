import type { AgentProviderKey } from '../protocol/ids.js';
import { AgentProviderContractError } from '../runtime/errors.js';
import { retryableCleanup, settleAll } from '../support/cleanup.js';
import { AcpProviderSessionError } from './errors.js';

type Purpose = 'session' | 'sign-in';

export interface Place {
  readonly purpose: Purpose;
  /** Releases what the place holds, and frees it once that has succeeded. */
  leave(): Promise<void>;
  /** The same, for resources that nobody has a session for. Until it succeeds, nothing new may enter. */
  abandon(): Promise<void>;
}

/** Who is using an instance: any number of sessions, or one sign-in. */
export class Occupancy {
  readonly #providerKey: AgentProviderKey;
  readonly #places = new Set<Place>();
  readonly #abandoned = new Map<Place, Promise<void>>();
  #closed = false;

  constructor(providerKey: AgentProviderKey) {
    this.#providerKey = providerKey;
  }

  async enter(purpose: Purpose, release: () => Promise<void>): Promise<Place> {
    // Cleanup that is merely under way is waited for, so that one failed opening does not fail its neighbours.
    for (const cleanup of this.#abandoned.values()) {
      await cleanup.catch(() => {
        const message =
          "A failed opening or sign-in still holds resources. Call retryCleanup() on the failed opening's error, or dispose of the instance.";
        throw new AgentProviderContractError(this.#providerKey, 'cleanup_pending', message);
      });
    }
    this.#assertRoomFor(purpose);

    const leave = retryableCleanup(async () => {
      await release();
      this.#places.delete(place);
      this.#abandoned.delete(place);
    });
    const abandon = (): Promise<void> => {
      const cleanup = leave();
      if (this.#places.has(place)) this.#abandoned.set(place, cleanup);
      return cleanup;
    };
    const place: Place = { purpose, leave, abandon };
    this.#places.add(place);
    return place;
  }

  close(): void {
    this.#closed = true;
  }

  leaveAll(): Promise<void> {
    return settleAll([...this.#places].map((place) => place.leave()));
  }

  #assertRoomFor(purpose: Purpose): void {
    if (this.#closed)
      throw new AgentProviderContractError(
        this.#providerKey,
        'instance_disposed',
        'The instance has been disposed of.',
      );
    const [occupant] = this.#places;
    if (occupant?.purpose === 'sign-in') {
      throw new AcpProviderSessionError('acp_authentication_busy', 'A sign-in is running. Wait for it, or cancel it.');
    }
    if (occupant && purpose === 'sign-in') {
      throw new AcpProviderSessionError('acp_authentication_busy', "Close the instance's sessions before you sign in.");
    }
  }
}
