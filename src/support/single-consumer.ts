/** Keeps a stream of events to one reader. Two readers would each miss the events that the other took. */
export class SingleConsumer {
  readonly #refusal: () => Error;
  #claimed = false;

  constructor(refusal: () => Error) {
    this.#refusal = refusal;
  }

  get isClaimed(): boolean {
    return this.#claimed;
  }

  /** Returns whether the caller is now the reader. */
  tryClaim(): boolean {
    if (this.#claimed) return false;
    this.#claimed = true;
    return true;
  }

  claim(): void {
    if (!this.tryClaim()) throw this.#refusal();
  }

  release(): void {
    this.#claimed = false;
  }
}
