import type { Code } from '../support/codes.js';
import { CodedError } from '../support/errors.js';

export type AcpHostErrorCode = Code<'session'>;

/** The everyday API refused or failed. Errors from the layers below it pass through as they are. */
export class AcpHostError extends CodedError<AcpHostErrorCode> {}
