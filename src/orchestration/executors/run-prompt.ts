import type { Conversation } from '../../conversation/conversation.js';
import type { TurnObserver } from '../../conversation/turn-contracts.js';
import type { AgentEvent } from '../../protocol/events.js';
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
  const answer = new AnswerTail(run.maxResultBytes);
  let dispatched = false;
  const onDispatch = (): void => {
    dispatched = true;
  };
  try {
    context.signal.throwIfAborted();
    await context.beforePrompt();
    const { outcome, reason, error } = await conversation.startTurn({
      turnId: parseAgentTurnId(run.runId),
      parts: () => [{ type: 'text', text: run.prompt }],
      timeoutMs: run.timeoutMs,
      signal: context.signal,
      requests: {
        answer: (request, { signal }) => context.onRequest(request, signal),
        onError: (failure) => context.onError(failure),
      },
      // A caller's own session need not report the dispatch, but its first event shows it.
      observers: [{ observe: onDispatch }, answer, { observe: (event) => context.onEvent(event) }],
      onDispatch,
      toResult: (completion) => completion,
    }).result;
    return { outcome, reason, error: error && { code: error.code, message: error.message }, ...answer.read() };
  } catch (error) {
    if (!dispatched && context.signal.aborted) return NOT_DISPATCHED;
    context.onError(error);
    return { ...resultOfError(dispatched ? 'unknown' : 'failed', error), ...answer.read() };
  }
}

/** Keeps the end of a child's messages, where its conclusion is. */
class AnswerTail implements TurnObserver {
  readonly #maxBytes: number;
  #text = '';
  #itemId: string | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  observe({ type, payload }: AgentEvent): void {
    if (type !== 'content.delta' || payload.streamKind !== 'assistant_text') return;
    const { itemId, delta } = payload;
    this.#text += this.#itemId === undefined || this.#itemId === itemId ? delta : `\n\n${delta}`;
    this.#itemId = itemId;
    // One character more than can fit is kept, so that `read` sees that there was a cut.
    if (this.#text.length > 2 * this.#maxBytes) this.#text = this.#text.slice(-this.#maxBytes - 1);
  }

  read(): Pick<DelegationResult, 'text' | 'truncated'> {
    const text = lastBytes(this.#text, this.#maxBytes);
    return { text, truncated: text !== this.#text };
  }
}
