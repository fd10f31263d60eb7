import { CodedError } from '../support/errors.js';

export function unavailable(problem: string, remedy: string): Error {
  return new CodedError('sandbox_unavailable', `The sandbox cannot be used: ${problem}. ${remedy}`);
}

export function refusedPath(message: string): Error {
  return new CodedError('sandbox_path_refused', message);
}
