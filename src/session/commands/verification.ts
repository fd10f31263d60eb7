import { join as joinWords } from 'shlex';
import type { Review, TurnBounds, TurnStep } from '../../conversation/turn-contracts.js';
import type { TurnResult } from '../../conversation/turn-result.js';
import type { OwnAgentError } from '../../protocol/agent-error.js';
import type { AgentTurnCompletion } from '../../protocol/events.js';
import type { AgentInputPart } from '../../protocol/input.js';
import type { Warn } from '../../support/codes.js';
import { messageOf } from '../../support/errors.js';
import { lastBytes } from '../../support/text.js';
import type { Command } from './command-options.js';
import type { Commands } from './commands.js';

const DEFAULT_RETRIES = 2;
const MAX_SHOWN_BYTES = 16 * 2 ** 10;
/** A shell's code for a command that could not be run. */
const NOT_RUN = 126;
const FAILED: OwnAgentError = {
  category: 'invalid_request',
  code: 'verification_failed',
  message: "The agent's work did not pass the check. See verification.",
  recovery: { kind: 'none' },
};

interface VerificationOptions {
  readonly command: Command;
  readonly retries: number | undefined;
  readonly exec: Commands['exec'];
  readonly onChecked: (exitCode: number) => Promise<void>;
  readonly warn: Warn;
  /** What each further prompt must end with, such as the request for JSON. */
  readonly closing: readonly AgentInputPart[];
}

/** Runs the caller's check after each completed answer, and asks the agent again while it fails. */
export class Verification implements TurnStep {
  readonly #options: VerificationOptions;
  #latest: TurnResult['verification'];
  /** It waits for the prompt to be sent, which a budget or a cancel may prevent. */
  #retryNotice: string | undefined;

  constructor(options: VerificationOptions) {
    this.#options = options;
  }

  onDispatch(): void {
    if (this.#retryNotice) this.#options.warn('verification_retried', this.#retryNotice);
    this.#retryNotice = undefined;
  }

  async review(completion: AgentTurnCompletion, { signal, deadlineMs }: TurnBounds): Promise<Review> {
    if (completion.outcome !== 'completed') return { ending: completion };
    const { command, exec, onChecked, closing, retries = DEFAULT_RETRIES } = this.#options;
    const attempts = (this.#latest?.attempts ?? 0) + 1;
    const ending: AgentTurnCompletion = { ...completion, outcome: 'failed', error: FAILED };
    try {
      const { exitCode, output, timedOut } = await exec(command, {
        signal,
        timeoutMs: Math.max(1, deadlineMs - Date.now()),
      });
      this.#latest = { exitCode, output, attempts };
      await onChecked(exitCode);
      if (timedOut) return { ending: { ...completion, outcome: 'expired' } };
      if (exitCode === 0) return { ending: completion };
      if (attempts > retries || completion.reason === 'refusal') return { ending };
      this.#retryNotice = `The check failed on try ${attempts}, with exit code ${exitCode}. The agent tries again.`;
      return { ending, prompt: [{ type: 'text', text: describeFailure(command, exitCode, output) }, ...closing] };
    } catch (error) {
      if (signal.aborted) return { ending: { ...completion, outcome: 'canceled', cancelRequested: true } };
      this.#latest = { exitCode: NOT_RUN, output: messageOf(error), attempts };
      await onChecked(NOT_RUN);
      return { ending };
    }
  }

  report(): Pick<TurnResult, 'verification'> | undefined {
    return this.#latest && { verification: this.#latest };
  }
}

function describeFailure(command: Command, exitCode: number, output: string): string {
  const line = typeof command === 'string' ? command : joinWords([...command]);
  return (
    `Your work was checked with this command, which failed with exit code ${exitCode}:\n${line}\n\n` +
    `The end of its output:\n${lastBytes(output, MAX_SHOWN_BYTES)}\n\n` +
    'Fix the cause, without weakening the check. It will be run again when you are done.'
  );
}
