import { DelegationError } from '../errors.js';

/**
 * Keeps each task as one JSON text, for one owner at a time. Every method is synchronous, and its change is
 * durable when it returns, so the coordinator never acts on something that is not yet saved.
 */
export interface DelegationStore {
  /** Takes ownership, or throws `store_busy`. Returns the tasks in the order in which they were first saved. */
  acquire(): readonly string[];
  save(taskId: string, record: string): void;
  delete(taskId: string): void;
  release(): void;
}

export function storeBusy(cause?: unknown): DelegationError {
  return new DelegationError('store_busy', 'Another coordinator or connection has this store. Close it first.', {
    cause,
  });
}

export function assertOwned(owned: boolean): void {
  if (!owned) throw new DelegationError('store_not_owned', 'The store must be acquired before it is changed.');
}
