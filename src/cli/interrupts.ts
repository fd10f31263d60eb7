import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { onAbort } from '../support/deadline.js';
import { codeOf, messageOf } from '../support/errors.js';
import { CommandError, EXIT } from './failures.js';

const SIGNALS = { SIGHUP: EXIT.hangUp, SIGINT: EXIT.interrupted, SIGTERM: EXIT.terminated } as const;
const LAST_OUTPUT_MS = 2000;

const controller = new AbortController();

/** Aborts when the command has to stop. Its reason is a `CommandError` that has the exit code. */
export const stopSignal: AbortSignal = controller.signal;

/** Hooks by which the running command changes how interrupts are handled. */
export const interruptHooks: {
  /** Returns true if it has dealt with this Ctrl-C, and the command goes on. */
  onCtrlC?: () => boolean;
  /** Called just before a forced exit, to print any last output. It may return another exit code. */
  onForcedExit?: () => number | undefined;
} = {};

export function stop(reason: CommandError): void {
  controller.abort(reason);
}

export function stopReason(): CommandError | undefined {
  return stopSignal.aborted ? (stopSignal.reason as CommandError) : undefined;
}

/** Handles a signal. Dialogs call it too, since they read Ctrl-C as a key and no signal is raised. */
export function interrupt(signal: keyof typeof SIGNALS): void {
  // The guardian ends the agent's processes when this one is gone.
  if (stopSignal.aborted && signal === 'SIGINT') process.exit(interruptHooks.onForcedExit?.() ?? EXIT.interrupted);
  if (signal === 'SIGINT' && interruptHooks.onCtrlC?.()) return;
  stop(new CommandError('interrupted', `Stopped by ${signal}.`, SIGNALS[signal]));
}

export function watchInterrupts(): void {
  for (const signal of Object.keys(SIGNALS) as (keyof typeof SIGNALS)[]) process.on(signal, () => interrupt(signal));
  for (const stream of [process.stdout, process.stderr])
    stream.on('error', (error) =>
      stream.isTTY && codeOf(error) === 'EIO' ? interrupt('SIGHUP') : stopForOutput(error),
    );
  watchTerminal();
}

/** A closed terminal makes reads and changes of mode fail, often before SIGHUP comes, and under a wrapper without it. */
function watchTerminal(): void {
  const terminals = [0, 1, 2].filter(isatty);
  if (terminals.includes(0)) watchKeyboard();
  // Node restores each terminal's mode when it exits, and aborts if the terminal has gone.
  process.on('exit', () => {
    for (const descriptor of terminals) if (!isatty(descriptor)) closeSync(descriptor);
  });
}

function watchKeyboard(): void {
  const { stdin } = process;
  const emit = stdin.emit.bind(stdin) as (name: string | symbol, ...args: unknown[]) => boolean;
  // A listener would not do: readline passes each error on to an emitter inside the prompt library, which throws it.
  stdin.emit = (name: string | symbol, ...args: unknown[]): boolean => {
    // In raw mode Ctrl-D is a key, so the input ends only with the terminal.
    if (name === 'error' || (name === 'end' && stdin.isRaw)) queueMicrotask(() => interrupt('SIGHUP'));
    return name === 'error' || emit(name, ...args);
  };
}

/** Call it when only output is left. Node would wait for ever for a slow reader, even after a request to stop. */
export function exitOnceStopped(): void {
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
