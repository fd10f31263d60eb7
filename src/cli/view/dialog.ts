import type * as Clack from '@clack/prompts';
import { withSignal } from '../../support/deadline.js';
import { interrupt, stopSignal } from '../interrupts.js';
import { screen } from './screen.js';

export interface Dialog {
  readonly clack: typeof Clack;
  /** Spread into each prompt's options. */
  readonly io: { readonly output: NodeJS.WriteStream; readonly signal: AbortSignal };
  /** Prints lines above the next prompt. */
  show(text: string): void;
}

export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Asks the person something on stderr. Gives nothing if the signal has aborted before the dialog's turn came. */
export function withDialog<Result>(
  signal: AbortSignal | undefined,
  ask: (dialog: Dialog) => Promise<Result>,
): Promise<Result | undefined> {
  return screen.exclusively(async () => {
    const clack = await import('@clack/prompts');
    if (signal?.aborted || stopSignal.aborted) return undefined;
    const { stdin, stderr: output } = process;
    // A prompt reads keys itself, so Ctrl-C raises no signal.
    const onKey = (text: string): void => {
      if (text === '\x03') queueMicrotask(() => interrupt('SIGINT'));
    };
    stdin.prependListener('keypress', onKey);
    try {
      return await withSignal({ signals: [signal, stopSignal] }, (open) =>
        ask({ clack, io: { output, signal: open }, show: (text) => void output.write(`${text}\n`) }),
      );
    } finally {
      stdin.off('keypress', onKey);
    }
  });
}
