import type { AgentTurnCompletion } from '../../protocol/events.js';
import { parseAgentTurnId } from '../../protocol/ids.js';
import { AgentOutcomeUnknownError } from '../../runtime/errors.js';
import type { AgentProviderSession } from '../../runtime/session-contracts.js';
import { lastBytes } from '../../support/text.js';
import type { DelegatedRun, DelegatedRunContext, DelegationResult } from '../contracts.js';
import { NOT_DISPATCHED, resultOfError } from '../results.js';
import { RequestRelay } from './request-relay.js';

/**
 * Runs one prompt on an open session: calls `beforePrompt`, relays events and requests, cancels on abort, and
 * collects a bounded result. It never throws. After a result with an `error`, do not reuse the session.
 */
export async function runDelegatedPrompt(
  session: Pick<AgentProviderSession, 'startTurn'>,
  run: DelegatedRun,
  context: DelegatedRunContext,
): Promise<DelegationResult> {
  const answer = new Answer(run.maxResultBytes);
  let dispatched = false;
  let requests: RequestRelay | undefined;
  try {
    context.signal.throwIfAborted();
    await context.beforePrompt();
    const turn = session.startTurn({
      turnId: parseAgentTurnId(run.runId),
      interactionMode: 'default',
      parts: [{ type: 'text', text: run.prompt }],
      deadlineAt: new Date(Date.now() + run.timeoutMs).toISOString(),
      signal: context.signal,
      onProviderExecutionStarted: () => {
        dispatched = true;
      },
    });
    requests = new RequestRelay(turn, context);
    for await (const { event } of turn.outputs) {
      dispatched = true;
      context.onEvent(event);
      if (event.type === 'turn.completed') return { ...describe(event.payload), ...answer.read() };
      if (event.type === 'request.opened') requests.open(event.payload.request);
      else if (event.type === 'request.unavailable') requests.withdraw();
      else if (event.type === 'content.delta' && event.payload.streamKind === 'assistant_text') {
        answer.append(event.payload.itemId, event.payload.delta);
      }
    }
    throw new AgentOutcomeUnknownError('Its events ended without turn.completed.');
  } catch (error) {
    if (!dispatched && context.signal.aborted) return NOT_DISPATCHED;
    context.onError(error);
    return { ...resultOfError(dispatched ? 'unknown' : 'failed', error), ...answer.read() };
  } finally {
    requests?.withdraw();
  }
}

function describe({ outcome, reason, error }: AgentTurnCompletion): Omit<DelegationResult, 'text' | 'truncated'> {
  return { outcome, reason, error: error && { code: error.code, message: error.message } };
}

/** The end of a child's messages, where its conclusion is. */
class Answer {
  readonly #maxBytes: number;
  #text = '';
  #itemId: string | undefined;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  append(itemId: string, delta: string): void {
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
