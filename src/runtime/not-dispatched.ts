import {
  type AgentEventOutput,
  type AgentTurnCompletion,
  createEventOutput,
  type EventScope,
} from '../protocol/events.js';

/** The `reason` of a turn that was stopped before its prompt was sent. */
export const NOT_DISPATCHED_REASON = 'not_dispatched';

/** All the events of a turn that was stopped before its prompt was sent. */
export function notDispatchedOutputs(
  scope: EventScope,
  ending: Pick<AgentTurnCompletion, 'outcome' | 'cancelRequested'>,
): IterableIterator<AgentEventOutput, undefined> {
  return [
    createEventOutput(scope, 'turn.started', {}),
    createEventOutput(scope, 'turn.completed', { ...ending, reason: NOT_DISPATCHED_REASON }),
  ].values();
}
