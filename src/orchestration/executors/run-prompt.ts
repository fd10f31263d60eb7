import { AnswerText } from '../../conversation/answer-text.js';
import type { Conversation } from '../../conversation/conversation.js';
import { parseAgentTurnId } from '../../protocol/ids.js';
import { lastBytes } from '../../support/text.js';
import type { DelegatedRun, DelegatedRunContext, DelegationResult } from '../contracts.js';
import { NOT_DISPATCHED, resultOfError } from '../results.js';

/**
 * Runs one prompt of a child, and gives its ending as a result that is safe to store. It never throws. After a result
 * with an `error`, do not reuse the conversation.
 */
export async function runDelegatedPrompt(
  conversation: Conversation,
  run: DelegatedRun,
  context: DelegatedRunContext,
): Promise<DelegationResult> {
  // A child's conclusion is at the end. One character more than can fit is kept, so that a cut shows.
  const answer = new AnswerText(run.maxResultBytes + 1, 'end');
  function readAnswer(): Pick<DelegationResult, 'text' | 'truncated'> {
    const text = lastBytes(answer.text, run.maxResultBytes);
    return { text, truncated: text !== answer.text };
  }
  let dispatched = false;
  const onDispatch = (): void => {
    dispatched = true;
  };
  try {
    context.signal.throwIfAborted();
    await context.beforePrompt();
    const { outcome, reason, error } = await conversation.startTurn({
      turnId: parseAgentTurnId(run.runId),
      compose: () => ({ parts: [{ type: 'text', text: run.prompt }] }),
      timeoutMs: run.timeoutMs,
      signal: context.signal,
      requests: {
        answer: (request, { signal }) => context.onRequest(request, signal),
        onError: (failure) => context.onError(failure),
      },
      // A caller's own session need not report the dispatch, but its first event shows it.
      steps: [{ onDispatch, observe: onDispatch }, answer, { observe: (event) => context.onEvent(event) }],
    }).result;
    return { outcome, reason, error: error && { code: error.code, message: error.message }, ...readAnswer() };
  } catch (error) {
    if (!dispatched && context.signal.aborted) return NOT_DISPATCHED;
    context.onError(error);
    return { ...resultOfError(dispatched ? 'unknown' : 'failed', error), ...readAnswer() };
  }
}
