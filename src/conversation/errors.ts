import { CodedError, codeOf } from '../support/errors.js';

/** Our errors that have to extend one of JavaScript's own classes, such as `TypeError`. */
const BUILT_IN_CLASS_CODES: readonly unknown[] = ['invalid_options', 'invalid_value', 'opening_cleanup_failed'];

/** An error of acp-host. `instanceof` is true for those of every layer, though they keep their own classes too. */
export class AcpHostError extends CodedError {
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: a caller's subclass inherits this method.
    if (this !== AcpHostError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return value instanceof CodedError || BUILT_IN_CLASS_CODES.includes(codeOf(value));
  }
}
