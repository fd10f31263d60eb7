import type { Code } from '../support/codes.js';
import { CodedError } from '../support/errors.js';

export type DelegationErrorCode = Code<'delegation'>;

/** The coordinator, an executor or a store refused. */
export class DelegationError extends CodedError<DelegationErrorCode> {}
