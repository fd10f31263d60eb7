import { frameOf, type Stdio, type WireMessage } from '../peer/stdio.js';

const MAX_EARLY_MESSAGES = 1024;
const INTERNAL_ERROR = -32603;

/** The live host's messages, handed over in the order of a recording. */
export class HostInbox {
  readonly #stdio: Stdio;
  readonly #messages: AsyncIterator<WireMessage>;
  /** A host may answer, or cancel, a little sooner than it did when it was recorded. */
  readonly #early: WireMessage[] = [];

  constructor(stdio: Stdio) {
    this.#stdio = stdio;
    this.#messages = stdio.messages[Symbol.asyncIterator]();
  }

  /**
   * Waits for the live host's message that matches `recorded`, or for the host to disconnect. Any other request gets
   * the error `refusal`, or the host would wait for ever. But if `recorded` is a response, which may just be late, other
   * requests are kept for later.
   */
  async take(recorded: WireMessage | undefined, refusal: string): Promise<WireMessage | undefined> {
    const owesAnswer = recorded !== undefined && recorded.method === undefined;
    const matches = ({ method, id }: WireMessage) =>
      recorded !== undefined && method === recorded.method && (method !== undefined || id === recorded.id);

    const held = this.#early.splice(0).reverse();
    for (;;) {
      const live: WireMessage | undefined = held.pop() ?? (await this.#messages.next()).value;
      if (!live || matches(live)) {
        this.#early.push(...held.reverse());
        return live;
      }
      if (isRequest(live) && !owesAnswer) {
        const error = { code: INTERNAL_ERROR, message: `${refusal}, but the host sent ${live.method}.` };
        this.#stdio.stderr(`${error.message}\n`);
        void Promise.allSettled([this.#stdio.stdout(frameOf({ id: live.id, error }))]);
      } else if (this.#early.push(live) > MAX_EARLY_MESSAGES) {
        throw new Error(`${refusal}, but the host sent ${MAX_EARLY_MESSAGES} other messages.`);
      }
    }
  }
}

export function isRequest(message: WireMessage): boolean {
  return message.method !== undefined && message.id !== undefined;
}
