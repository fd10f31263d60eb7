import type { Sandbox } from '../sandbox/sandbox.js';
import type { Warn } from '../support/codes.js';

/** The step that checks what a turn left behind in the agent's sandbox, if it has one. */
export class SandboxCheck {
  readonly #warn: Warn;
  #sandbox: Sandbox | undefined;

  constructor(warn: Warn) {
    this.#warn = warn;
  }

  /** An opening may start the agent again. The conversation is in the latest sandbox. */
  readonly follow = (sandbox: Sandbox): void => {
    this.#sandbox = sandbox;
  };

  /** A turn with no completion has lost its agent, and a sandbox that ends checks itself. */
  async conclude(completion?: object): Promise<void> {
    if (!completion) return;
    await this.#sandbox?.check();
    this.#sandbox?.warnings.flush(this.#warn);
  }
}
