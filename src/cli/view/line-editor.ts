import { createInterface, type Interface } from 'node:readline';
import { onAbort } from '../../support/deadline.js';
import { deferred } from '../../support/deferred.js';
import { interrupt, stopSignal } from '../interrupts.js';
import { screen } from './screen.js';
import { paint } from './style.js';

const PASTE_GAP_MS = 20;
const REDRAW_DELAY_MS = 300;

/** Reads the person's messages. Between them it lets go of the terminal, so that Ctrl-C and dialogs work. */
export class LineEditor {
  readonly #complete: (line: string) => Promise<string[]>;
  #history: string[] = [];
  #reader: Interface | undefined;
  #opened = deferred();
  #redraw: NodeJS.Timeout | undefined;

  constructor(complete: (line: string) => Promise<string[]>) {
    this.#complete = complete;
  }

  /** Returns `undefined` at the end of input, or when the command is stopping. */
  async read(): Promise<string | undefined> {
    // A delegate can ask for approval between turns, and then the dialog alone must get the keys.
    for (let draft = ''; ; ) {
      while (screen.dialogs) await screen.dialogs;
      const edited = await this.#edit(draft);
      if (typeof edited !== 'object') return edited;
      ({ draft } = edited);
    }
  }

  #edit(draft: string): Promise<string | undefined | { draft: string }> {
    screen.endLine();
    const reader = createInterface({
      input: process.stdin,
      output: process.stderr,
      prompt: `${paint('cyan', '›')} `,
      history: this.#history,
      completer: (line: string, done: (error: null, result: [string[], string]) => void) => {
        this.#complete(line).then(
          (matches) => done(null, [matches, line]),
          () => done(null, [[], line]),
        );
      },
    });
    this.#reader = reader;
    this.#opened.resolve();
    this.#opened = deferred();
    const lines: string[] = [];
    let submit: NodeJS.Timeout | undefined;
    reader.on('history', (history) => {
      this.#history = history;
    });
    reader.on('line', (line) => {
      // Pasted lines arrive together, and are one message.
      lines.push(line);
      clearTimeout(submit);
      submit = setTimeout(() => reader.line === '' && reader.close(), PASTE_GAP_MS);
    });
    reader.on('SIGINT', () =>
      reader.line === '' ? interrupt('SIGINT') : reader.write(null, { ctrl: true, name: 'u' }),
    );
    reader.prompt();
    reader.write(draft);

    return new Promise((resolve) => {
      let unsubscribe = (): void => {};
      screen.beforeDialog = () => {
        resolve({ draft: [...lines, reader.line].join('\n') });
        reader.close();
      };
      reader.once('close', () => {
        unsubscribe();
        clearTimeout(submit);
        clearTimeout(this.#redraw);
        this.#reader = this.#redraw = screen.beforeDialog = undefined;
        if (lines.length === 0) screen.note('');
        resolve(lines.length > 0 && !stopSignal.aborted ? lines.join('\n') : undefined);
      });
      unsubscribe = onAbort(stopSignal, () => reader.close());
    });
  }

  /** Waits until the turn's own output has been shown, and then makes room above what the person types. */
  async stepAside(): Promise<void> {
    while (!this.#reader) await this.#opened.promise;
    const reader = this.#reader;
    if (!this.#redraw) process.stderr.write('\r\x1b[2K');
    clearTimeout(this.#redraw);
    this.#redraw = setTimeout(() => {
      this.#redraw = undefined;
      screen.endLine();
      reader.prompt(true);
    }, REDRAW_DELAY_MS);
  }
}
