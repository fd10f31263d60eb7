import { onAbort } from '../support/deadline.js';
import { codeOf, messageOf } from '../support/errors.js';
import { CommandError, EXIT } from './failures.js';

const SIGNALS = { SIGHUP: EXIT.hangUp, SIGINT: EXIT.interrupted, SIGTERM: EXIT.terminated } as const;
const LAST_OUTPUT_MS = 2000;

const controller = new AbortController();

/** Aborts when the command has to stop. Its reason is a `CommandError` that has the exit code. */
export const stopSignal: AbortSignal = controller.signal;

/** What the running command wants to do differently. */
export const interruptHooks: {
  /** Returns true if it has dealt with this Ctrl-C, and the command goes on. */
  onCtrlC?: () => boolean;
  /** Has the last word before an exit that cannot wait, and may change its code. */
  onForcedExit?: () => number | undefined;
} = {};

export function stop(reason: CommandError): void {
  controller.abort(reason);
}

export function stopReason(): CommandError | undefined {
  return stopSignal.aborted ? (stopSignal.reason as CommandError) : undefined;
}

/** Also for a Ctrl-C that a dialog has read as a key. */
export function interrupt(signal: keyof typeof SIGNALS): void {
  // The guardian ends the agent's processes when this one is gone.
  if (stopSignal.aborted && signal === 'SIGINT') process.exit(interruptHooks.onForcedExit?.() ?? EXIT.interrupted);
  if (signal === 'SIGINT' && interruptHooks.onCtrlC?.()) return;
  stop(new CommandError('interrupted', `Stopped by ${signal}.`, SIGNALS[signal]));
}

export function watchInterrupts(): void {
  for (const signal of Object.keys(SIGNALS) as (keyof typeof SIGNALS)[]) process.on(signal, () => interrupt(signal));
  for (const stream of [process.stdout, process.stderr]) stream.on('error', stopForOutput);
}

/** For when only output is left. Node waits for its reader for ever, and a command that was told to stop must not. */
export function leaveOnceStopped(): void {
  onAbort(stopSignal, () => {
    setTimeout(() => process.exit(process.exitCode || stopReason()?.exitCode), LAST_OUTPUT_MS).unref();
  });
}

function stopForOutput(error: Error): void {
  const reason =
    codeOf(error) === 'EPIPE'
      ? new CommandError('output_closed', 'The reader of the output has gone.', EXIT.closedPipe)
      : new CommandError('output_failed', `The output could not be written: ${messageOf(error)}`, EXIT.failed);
  stop(reason);
  process.exitCode ||= reason.exitCode;
}
