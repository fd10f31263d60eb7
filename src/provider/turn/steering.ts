import { settlesWithin } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import { isRecord } from '../../support/options.js';
import { AcpRpcError, RPC_CODES } from '../../transport/errors.js';
import { AcpProviderSessionError } from '../errors.js';
import type { SessionScope } from '../session/scope.js';

const MAX_UNANSWERED = 16;
/** With these, the agent has not looked at the message. After any other error, it may have. */
const CLEAR_REFUSALS: readonly number[] = [RPC_CODES.methodNotFound, RPC_CODES.invalidParams];

/** Sends messages into one running turn, through the steering extension. */
export class Steering {
  readonly #scope: SessionScope;
  readonly #onTaken: (text: string) => void;
  readonly #unanswered = new Set<Promise<boolean>>();
  readonly #patience = new AbortController();

  constructor(scope: SessionScope, onTaken: (text: string) => void) {
    this.#scope = scope;
    this.#onTaken = onTaken;
  }

  async send(text: string): Promise<boolean> {
    if (this.#unanswered.size >= MAX_UNANSWERED) return false;
    // It is counted before it is sent, since an agent in this process can end the turn during the write.
    const answer = deferred<boolean>();
    this.#unanswered.add(answer.promise);
    this.#ask(text).then(answer.resolve, answer.reject);
    return answer.promise.finally(() => this.#unanswered.delete(answer.promise));
  }

  /** The turn's ending waits for this. Otherwise a message that is still on its way could land in the next turn. */
  async settle(): Promise<void> {
    const { connection, settings } = this.#scope;
    if (await settlesWithin(Promise.allSettled(this.#unanswered), settings.limits.cancellationTimeoutMs)) return;
    const error = uncertain('The agent ended the turn and never answered the steering message');
    this.#patience.abort(error);
    connection.fail(error);
  }

  async #ask(text: string): Promise<boolean> {
    const { connection, nativeId: sessionId } = this.#scope;
    // Without `idleBehavior`, a message that comes too late starts a turn whose end nothing marks.
    const params = {
      sessionId,
      prompt: [{ type: 'text', text }],
      _meta: { steering: { idleBehavior: 'promptRequired' } },
    };
    const onResult = (result: unknown): void => {
      if (outcomeOf(result) === 'injected') this.#onTaken(text);
    };
    let isSent = false;
    const onDispatch = (): void => {
      isSent = true;
    };
    let outcome: unknown;
    try {
      outcome = outcomeOf(
        await connection.control('_session/steering', params, { signal: this.#patience.signal, onDispatch, onResult }),
      );
    } catch (cause) {
      if (!isSent || (cause instanceof AcpRpcError && CLEAR_REFUSALS.includes(cause.code))) return false;
      throw uncertain('The agent did not confirm the steering message', cause);
    }
    if (outcome === 'injected' || outcome === 'promptRequired') return outcome === 'injected';
    if (outcome !== 'startedNewTurn') throw uncertain('The agent gave an unknown answer to the steering message');

    // Nobody would read that turn, answer its approvals or learn of its end.
    const error = uncertain('The agent began a turn of its own with the steering message, so the session was ended');
    connection.notify('session/cancel', { sessionId });
    connection.fail(error);
    throw error;
  }
}

function outcomeOf(result: unknown): unknown {
  return isRecord(result) ? result.outcome : undefined;
}

function uncertain(problem: string, cause?: unknown): Error {
  const message = `${problem}. It may have acted on the message; check before you send it again.`;
  return new AcpProviderSessionError('acp_steer_uncertain', message, { cause });
}
