import { constants } from 'node:os';
import { finished } from 'node:stream/promises';
import { join as joinWords } from 'shlex';
import { settlesWithin, untilAborted, withSignal } from '../../support/deadline.js';
import type { ExitStatus } from '../../support/errors.js';
import type { CommandContext, Placement } from '../placements/placement.js';
import type { Command, ExecResult } from './command-options.js';

const MAX_OUTPUT_LENGTH = 2 ** 20;
const LAST_OUTPUT_MS = 2000;
const TIMED_OUT_CODE = 124;
const TIMED_OUT = new Error('The command timed out.');
/** What comes before this character is not the command's, such as the greeting of a login over SSH. */
const START_MARK = '\u001e';

/** Runs a command where the agent runs, and ends all that it started. */
export async function runCommand(
  placement: Placement,
  command: Command,
  { signal, warn, timeoutMs }: CommandContext & { readonly timeoutMs: number },
): Promise<ExecResult> {
  // As one line, no word of it is taken for a file that the sandbox should show.
  const own = typeof command === 'string' ? command : `exec ${joinWords([...command])}`;
  const line = `exec 2>&1 </dev/null; printf '\\036'; eval ${joinWords([own])}`;
  let output = '';
  let hasStarted = false;
  let truncated = false;
  function add(text: string): void {
    output += text;
    if (!hasStarted && text.includes(START_MARK)) {
      output = output.slice(output.indexOf(START_MARK) + 1);
      hasStarted = true;
    }
    // Cutting copies the text, so it waits until there is as much again.
    if (output.length > 2 * MAX_OUTPUT_LENGTH) cut();
  }
  function cut(): void {
    truncated ||= output.length > MAX_OUTPUT_LENGTH;
    output = output.slice(-MAX_OUTPUT_LENGTH).toWellFormed();
  }

  async function run(stopped: AbortSignal): Promise<ExitStatus | undefined> {
    const started = await placement.startCommand?.('/bin/sh', ['-c', line], { signal: stopped, warn });
    if (!started) return undefined;
    started.stdout.setEncoding('utf8').on('data', add);
    // Only what starts the command writes here, and that matters only if it fails to.
    started.stderr?.on('data', (bytes: Buffer) => hasStarted || add(String(bytes)));
    try {
      const status = await untilAborted(started.exited, stopped);
      await settlesWithin(finished(started.stdout, { writable: false }), LAST_OUTPUT_MS);
      return status;
    } finally {
      await started.release();
    }
  }

  const timeout = { ms: timeoutMs, error: () => TIMED_OUT };
  const status = await withSignal({ signals: [signal], timeout }, run).catch((error: unknown) => {
    if (error !== TIMED_OUT) throw error;
  });
  cut();
  return { exitCode: status ? exitCodeOf(status) : TIMED_OUT_CODE, output, truncated, timedOut: !status };
}

function exitCodeOf({ exitCode, signal }: ExitStatus): number {
  return exitCode ?? 128 + constants.signals[signal as NodeJS.Signals];
}
