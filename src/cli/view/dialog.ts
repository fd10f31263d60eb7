import { emitKeypressEvents, type Key } from 'node:readline';
import type * as Clack from '@clack/prompts';
import { withSignal } from '../../support/deadline.js';
import { shorten } from '../../support/text.js';
import { interrupt, stopSignal } from '../interrupts.js';
import { screen } from './screen.js';
import { safeLine } from './style.js';

const [CTRL_C, CTRL_D] = ['\x03', '\x04'];
const QUIET_KEYBOARD_MS = 150;
const READING_MS = 600;
const MAX_LABEL_LENGTH = 500;

export interface Dialog {
  readonly clack: typeof Clack;
  /** Spread into each prompt's options. */
  readonly io: { readonly output: NodeJS.WriteStream; readonly signal: AbortSignal };
  /** Prints lines above the next prompt. */
  show(text: string): void;
  /** Takes no answer until what was shown could have been read. */
  waitForReader(): Promise<void>;
}

export function canAsk(): boolean {
  // A prompt that was typed on stdin and ended with Ctrl-D leaves no keyboard to answer with.
  return Boolean(process.stdin.isTTY && process.stderr.isTTY && !process.stdin.readableEnded);
}

/**
 * Asks the person something on stderr. Returns `undefined` if the signal aborts while it waits for another dialog.
 * With `yieldsToTyping`, text in a chat begins a message, and the question is asked again after it.
 */
export async function withDialog<Result>(
  signal: AbortSignal | undefined,
  ask: (dialog: Dialog) => Promise<Result>,
  { yieldsToTyping = false } = {},
): Promise<Result | undefined> {
  const clack = await import('@clack/prompts');
  let isTyping = false;
  const answer = await screen.exclusively(async () => {
    // By default these letters move the selection, so typing "ok" and Enter would approve.
    for (const letter of 'hjkl') clack.settings.aliases.delete(letter);
    const { stdin, stderr: output } = process;
    // A terminal that was never given a size reports 0, and the prompt would have one letter on each line.
    output.columns ||= 80;
    output.rows ||= 24;
    const left = new AbortController();
    // A prompt reads raw keys, so Ctrl-C raises no signal, and Ctrl-D would leave it open but unresponsive.
    const onKey = (text: string | undefined, key: Key): void => {
      isTyping ||= yieldsToTyping && screen.footer !== undefined && /^\P{Cc}/u.test(text ?? '');
      if (isTyping) {
        screen.footer?.keep(text, key);
        left.abort();
        return;
      }
      if (text === CTRL_C) queueMicrotask(() => interrupt('SIGINT'));
      if (text === CTRL_D) left.abort();
    };
    const signals = [signal, stopSignal, left.signal];
    stdin.prependListener('keypress', onKey);
    try {
      if (!signals.some((each) => each?.aborted)) await discardKeys(QUIET_KEYBOARD_MS);
      if (signals.some((each) => each?.aborted)) return undefined;
      return await withSignal({ signals }, (open) =>
        ask({
          clack,
          io: { output, signal: open },
          show: (text) => void output.write(`${text}\n`),
          waitForReader: () => discardKeys(READING_MS, open),
        }),
      );
    } finally {
      stdin.off('keypress', onKey);
    }
  }, signal);
  if (!isTyping) return answer;
  screen.note('Not answered. The question comes back after your message.');
  return withDialog(signal, ask, { yieldsToTyping });
}

/** Shortens and escapes an agent's text for a prompt. The prompt library takes minutes to lay out a very long line. */
export function asLabel(text: string): string {
  return safeLine(shorten(text, MAX_LABEL_LENGTH));
}

/** Discards keys until none has come for `quietMs`, so that those meant for something else cannot answer the question. */
async function discardKeys(quietMs: number, signal?: AbortSignal): Promise<void> {
  const { stdin } = process;
  emitKeypressEvents(stdin);
  stdin.setRawMode(true).resume();
  await new Promise<void>((resolve) => {
    const postpone = (): void => void quiet.refresh();
    const end = (): void => {
      clearTimeout(quiet);
      stdin.off('data', postpone);
      signal?.removeEventListener('abort', end);
      resolve();
    };
    const quiet = setTimeout(end, quietMs);
    signal?.addEventListener('abort', end);
    stdin.on('data', postpone);
  });
  stdin.pause().setRawMode(false);
}

/** Asks a question of yes or no. Enter alone is no. */
export async function confirm(message: string): Promise<boolean> {
  const answer = await withDialog(undefined, ({ clack, io }) => clack.confirm({ ...io, message, initialValue: false }));
  return answer === true;
}
