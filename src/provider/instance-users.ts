import { retryableCleanup, settleAll } from '../support/cleanup.js';
import { AcpProviderSessionError } from './errors.js';

type Purpose = 'session' | 'sign-in';

/** Who is using an instance: any number of sessions, or one sign-in. */
export class InstanceUsers {
  readonly #users = new Map<() => Promise<void>, Purpose>();

  /** Returns the function that calls `release`, and then removes the user. */
  add(purpose: Purpose, release: () => Promise<void>): () => Promise<void> {
    this.#assertRoomFor(purpose);
    const leave = retryableCleanup(async () => {
      await release();
      this.#users.delete(leave);
    });
    this.#users.set(leave, purpose);
    return leave;
  }

  releaseAll(): Promise<void> {
    return settleAll([...this.#users.keys()].map((leave) => leave()));
  }

  #assertRoomFor(purpose: Purpose): void {
    const [present] = this.#users.values();
    if (present === 'sign-in') {
      throw new AcpProviderSessionError('acp_authentication_busy', 'A sign-in is running. Wait for it, or cancel it.');
    }
    if (present && purpose === 'sign-in') {
      throw new AcpProviderSessionError('acp_authentication_busy', "Close the instance's sessions before you sign in.");
    }
  }
}
