import type { AgentEvent } from '../protocol/events.js';
import { checkVersion } from './empty.js';
import { addEntry, findEntry, isInScope, markUnknown, replaceEntry, withOwnEntries } from './entries.js';
import { fitJson } from './fit.js';
import { applyDelta, applySnapshot } from './items.js';
import type { ApprovalContent, EntryBase, Scope, Transcript } from './types.js';

const MAX_USAGE_SIZE = 4096;

/** The transcript after one more event. It changes neither argument, and ignores events that it does not know. */
export function reduceTranscript(transcript: Transcript, event: AgentEvent): Transcript {
  return changeCopy(transcript, (copy) => applyEvent(copy, event));
}

function changeCopy(transcript: Transcript, change: (copy: Transcript) => Transcript): Transcript {
  checkVersion(transcript);
  const copy = withOwnEntries(transcript);
  const changed = change(copy);
  return changed === copy ? transcript : changed;
}

/** Changes the list of entries in place. */
export function applyEvent(transcript: Transcript, event: AgentEvent): Transcript {
  switch (event.type) {
    case 'content.delta':
      return applyDelta(transcript, event);
    case 'item.started':
    case 'item.updated':
    case 'item.completed':
      return applySnapshot(transcript, event);
    case 'turn.started':
      return startTurn(transcript, event);
    case 'turn.completed':
      return completeTurn(transcript, event);
    case 'turn.plan.updated':
      return updatePlan(transcript, event);
    case 'turn.state_changed':
      return closeUnreportedApprovals(transcript, event);
    case 'request.opened': {
      const { request } = event.payload;
      if (request.requestKind !== 'approval') return transcript;
      return addEntry(transcript, event, { kind: 'approval', request, status: 'pending' });
    }
    case 'request.resolved':
      return settleApproval(transcript, event, { status: event.payload.decision, optionId: event.payload.optionId });
    case 'request.unavailable':
      return settleApproval(transcript, event, { status: 'unavailable', reason: event.payload.reason });
    case 'runtime.warning':
      return addEntry(transcript, event, { ...event.payload, kind: 'warning' });
    case 'usage.observed':
      return { ...transcript, usage: fitJson(event.payload, MAX_USAGE_SIZE).copy };
    default:
      return transcript;
  }
}

/**
 * Ends the running turn with the outcome `unknown`, and gives every open entry that status. Call it when a turn's
 * events stop without `turn.completed`. The next `turn.started` does the same.
 */
export function endTurnAsUnknown(transcript: Transcript): Transcript {
  return changeCopy(transcript, closeTurn);
}

function closeTurn(transcript: Transcript): Transcript {
  const closed = markUnknown(transcript, () => true);
  const { runningTurn, ...idle } = closed;
  return runningTurn ? addEntry(idle, runningTurn, { kind: 'ending', outcome: 'unknown' }) : closed;
}

function startTurn(transcript: Transcript, { sessionId, turnId }: Scope): Transcript {
  return { ...closeTurn(transcript), runningTurn: turnId === undefined ? { sessionId } : { sessionId, turnId } };
}

function completeTurn(transcript: Transcript, event: AgentEvent<'turn.completed'>): Transcript {
  const closed = markUnknown(transcript, (entry) => isInScope(entry, event));
  const { runningTurn, ...idle } = closed;
  const ended = runningTurn && isInScope(runningTurn, event) ? idle : closed;
  return addEntry(ended, event, { ...event.payload, kind: 'ending' });
}

/** A turn has one plan, which each update replaces. So has each pause between two turns. */
function updatePlan(transcript: Transcript, event: AgentEvent<'turn.plan.updated'>): Transcript {
  const plan = { ...event.payload, kind: 'plan' } as const;
  const last = transcript.entries.findLast(
    (entry) => entry.kind === 'ending' || (entry.kind === 'plan' && isInScope(entry, event)),
  );
  return last?.kind === 'plan' ? replaceEntry(transcript, last, plan) : addEntry(transcript, event, plan);
}

/** A provider's own stream has no `request.resolved`. There, only the turn's state shows that the wait is over. */
function closeUnreportedApprovals(transcript: Transcript, event: AgentEvent<'turn.state_changed'>): Transcript {
  const awaitedId = event.payload.state === 'waiting_for_request' ? event.payload.requestId : undefined;
  return markUnknown(
    transcript,
    (entry) => entry.kind === 'approval' && entry.request.requestId !== awaitedId && isInScope(entry, event),
  );
}

/** The first event that says what became of an approval stands. */
function settleApproval(
  transcript: Transcript,
  event: AgentEvent<'request.resolved' | 'request.unavailable'>,
  answer: Pick<ApprovalContent, 'status' | 'optionId' | 'reason'>,
): Transcript {
  const approval = findEntry(
    transcript,
    event,
    (entry): entry is EntryBase & ApprovalContent =>
      entry.kind === 'approval' && entry.request.requestId === event.payload.requestId,
  );
  if (approval?.status !== 'pending' && approval?.status !== 'unknown') return transcript;
  return replaceEntry(transcript, approval, { kind: 'approval', request: approval.request, ...answer });
}
