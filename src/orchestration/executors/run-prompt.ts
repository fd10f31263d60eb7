import { AnswerText } from '../../conversation/answer-text.js';
import type { Conversation } from '../../conversation/conversation.js';
import type { AgentEvent, AgentTurnCompletion } from '../../protocol/events.js';
import { parseAgentTurnId } from '../../protocol/ids.js';
import { AgentOutcomeUnknownError } from '../../runtime/errors.js';
import { lastBytes } from '../../support/text.js';
import type { DelegatedRun, DelegatedRunContext, DelegatedRunPlace, DelegationResult } from '../contracts.js';
import { NOT_DISPATCHED, resultOfError } from '../results.js';

/** What a session from `openSession` adds to a result. */
export type TurnDetails = Omit<DelegationResult, 'outcome' | 'text' | 'truncated' | 'reason' | 'error'>;

interface TurnWatcher {
  onDispatch(): void;
  observe(event: AgentEvent): void;
  report(details: TurnDetails): void;
}

/** Sends a run's prompt to one kind of session, and resolves to the ending that the agent confirmed. */
export type SendPrompt = (
  run: DelegatedRun,
  context: DelegatedRunContext,
  watcher: TurnWatcher,
) => Promise<AgentTurnCompletion>;

/**
 * Runs one prompt of a child, and gives its ending as a result that is safe to store. It never throws. After a result
 * with an `error`, do not reuse the conversation.
 */
export async function runDelegatedPrompt(
  send: SendPrompt,
  place: DelegatedRunPlace,
  run: DelegatedRun,
  context: DelegatedRunContext,
): Promise<DelegationResult> {
  // A child's conclusion is at the end. One character more than can fit is kept, so that a cut shows.
  const answer = new AnswerText(run.maxResultBytes + 1, 'end');
  let details: TurnDetails = {};
  function readAnswer(): TurnDetails & Pick<DelegationResult, 'text' | 'truncated'> {
    const text = lastBytes(answer.text, run.maxResultBytes);
    return { ...details, text, truncated: text !== answer.text };
  }
  let dispatched = false;
  try {
    context.signal.throwIfAborted();
    await context.beforePrompt(place);
    const { outcome, reason, error } = await send(run, context, {
      onDispatch() {
        dispatched = true;
      },
      observe(event) {
        // A caller's own session need not report the dispatch, but its first event shows it.
        dispatched = true;
        answer.observe(event);
        context.onEvent(event);
      },
      report(reported) {
        details = reported;
      },
    });
    return { outcome, reason, error: error && { code: error.code, message: error.message }, ...readAnswer() };
  } catch (error) {
    dispatched ||= error instanceof AgentOutcomeUnknownError;
    if (!dispatched && context.signal.aborted) return NOT_DISPATCHED;
    context.onError(error);
    return { ...resultOfError(dispatched ? 'unknown' : 'failed', error), ...readAnswer() };
  }
}

export function sendThroughConversation(conversation: Conversation): SendPrompt {
  return (run, context, { onDispatch, observe }) =>
    conversation.startTurn({
      turnId: parseAgentTurnId(run.runId),
      compose: () => ({ parts: [{ type: 'text', text: run.prompt }] }),
      timeoutMs: run.timeoutMs,
      signal: context.signal,
      requests: {
        answer: (request, { signal }) => context.onRequest(request, signal),
        onError: (failure) => context.onError(failure),
      },
      steps: [{ onDispatch, observe }],
    }).result;
}
