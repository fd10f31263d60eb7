import { CodedError } from '../support/errors.js';

export type DelegationErrorCode =
  | 'target_not_allowed'
  | 'task_not_found'
  | 'task_busy'
  | 'operation_conflict'
  | 'prompt_too_large'
  | 'queue_full'
  | 'task_limit'
  | 'run_limit'
  | 'parent_stopped'
  | 'coordinator_disposed'
  | 'conversation_lost'
  | 'configuration_rejected'
  | 'recovery_required'
  | 'worker_lost'
  | 'fleet_refused'
  | 'store_busy'
  | 'store_not_owned'
  | 'store_invalid';

/** The coordinator, an executor or a store refused. */
export class DelegationError extends CodedError<DelegationErrorCode> {}
