import * as z from 'zod';
import type { Warn } from '../../support/codes.js';
import { withSignal } from '../../support/deadline.js';
import { CodedError } from '../../support/errors.js';
import { parseOptions } from '../../support/options.js';
import { assertCarries, type Placement } from '../placements/placement.js';
import { timeoutSchema } from '../prompt.js';
import { type Command, commandSchema, type ExecOptions, type ExecResult } from './command-options.js';

const MAX_AT_ONCE = 32;

const execSchema = z.lazy(() =>
  z.strictObject({ command: commandSchema, timeoutMs: timeoutSchema, signal: z.instanceof(AbortSignal).optional() }),
);

/** The caller's own commands in one session. None outlives it. */
export class Commands {
  readonly #placement: Placement;
  readonly #defaultTimeoutMs: number;
  readonly #warn: Warn;
  readonly #lifetime = new AbortController();
  readonly #running = new Set<Promise<unknown>>();

  constructor(placement: Placement, defaultTimeoutMs: number, warn: Warn) {
    this.#placement = placement;
    this.#defaultTimeoutMs = defaultTimeoutMs;
    this.#warn = warn;
  }

  assertPossible(feature: string): void {
    assertCarries(this.#placement, 'commands', feature);
  }

  readonly exec = async (given: Command, options?: ExecOptions): Promise<ExecResult> => {
    const { command, signal, timeoutMs } = parseOptions(execSchema, { ...options, command: given }, 'exec options');
    this.assertPossible('exec');
    if (this.#running.size >= MAX_AT_ONCE)
      throw new CodedError('queue_full', `${MAX_AT_ONCE} commands are running. Let some end first.`);
    const running = withSignal({ signals: [signal, this.#lifetime.signal] }, async (stopped) => {
      const { runCommand } = await import('./run-command.js');
      const context = { signal: stopped, warn: this.#warn, timeoutMs: timeoutMs ?? this.#defaultTimeoutMs };
      return runCommand(this.#placement, command, context);
    });
    this.#running.add(running);
    return running.finally(() => this.#running.delete(running));
  };

  async close(): Promise<void> {
    this.#lifetime.abort(new CodedError('session_closed', 'The session is closed.'));
    await Promise.allSettled(this.#running);
  }
}
