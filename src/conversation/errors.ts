import { CodedError } from '../support/errors.js';

export type AcpHostErrorCode =
  | 'agent_unknown'
  | 'agent_not_found'
  | 'agent_cannot_ask'
  | 'asking_mode_conflict'
  | 'folder_not_found'
  | 'setting_unknown'
  | 'setting_value_unknown'
  | 'setting_not_kept'
  | 'resume_mismatch'
  | 'resume_unsupported'
  | 'turn_in_progress'
  | 'events_consumed'
  | 'sign_in_failed';

/** The everyday API refused or failed. Errors from the layers below it pass through as they are. */
export class AcpHostError extends CodedError<AcpHostErrorCode> {}
