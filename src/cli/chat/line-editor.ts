import { createInterface, type Interface, type Key } from 'node:readline';
import { Writable } from 'node:stream';
import { interrupt } from '../interrupts.js';
import { screen } from '../view/screen.js';

const PASTE_GAP_MS = 20;

export interface EditorHandlers {
  /** The choices, and the end of the line that they would replace. */
  complete(line: string): Promise<[string[], string]>;
  onMessage(text: string): void;
  /** Ctrl-D was pressed on an empty line. */
  onEnd(): void;
  onChange(): void;
}

/** Edits the person's next message. Readline handles the keys, and the footer draws the result. */
export class LineEditor {
  readonly #handlers: EditorHandlers;
  #history: string[] = [];
  #reader: Interface | undefined;
  /** Pasted lines arrive together, and are one message. */
  #lines: string[] = [];
  #savedLine = '';
  #submit: NodeJS.Timeout | undefined;
  /** What the last Tab could not choose between. */
  choices: readonly string[] = [];

  constructor(handlers: EditorHandlers) {
    this.#handlers = handlers;
  }

  /** The message so far, on each side of the cursor. */
  get draft(): [before: string, after: string] {
    const { line = this.#savedLine, cursor = line.length } = this.#reader ?? {};
    return [[...this.#lines, line.slice(0, cursor)].join('\n'), line.slice(cursor)];
  }

  open(): void {
    if (this.#reader) return;
    const reader = createInterface({
      input: process.stdin,
      output: screen.canRedraw ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr,
      terminal: true,
      prompt: '› ',
      history: this.#history,
      completer: (line: string, done: (error: null, result: [string[], string]) => void) => {
        void this.#handlers
          .complete(line)
          .catch((): [string[], string] => [[], line])
          .then((result) => {
            if (this.#reader !== reader) return;
            done(null, result);
            this.choices = result[0].length > 1 ? result[0] : [];
            this.#handlers.onChange();
          });
      },
    });
    this.#reader = reader;
    reader.on('history', (history) => {
      this.#history = history;
    });
    reader.on('line', (line) => {
      this.#lines.push(line);
      clearTimeout(this.#submit);
      this.#submit = setTimeout(() => this.#send(), PASTE_GAP_MS);
    });
    reader.on('SIGINT', () => this.#clearOrInterrupt(reader));
    reader.on('SIGCONT', () => reader.resume());
    reader.on('close', () => {
      if (this.#reader !== reader) return;
      this.close();
      this.#send();
      this.#handlers.onEnd();
    });
    process.stdin.on('keypress', this.#onKey);
    reader.write(this.#savedLine);
  }

  /** Lets go of the keyboard, and keeps the draft. */
  close(): void {
    const reader = this.#reader;
    if (!reader) return;
    this.#reader = undefined;
    this.#savedLine = reader.line;
    process.stdin.off('keypress', this.#onKey);
    reader.close();
  }

  press(text: string | undefined, key: Key): void {
    this.#reader?.write(text, key);
  }

  /** For a terminal that cannot show the footer. */
  prompt(): void {
    this.#reader?.prompt(true);
  }

  readonly #onKey = (): void => {
    this.choices = [];
    this.#handlers.onChange();
  };

  #send(): void {
    if (this.#reader?.line || this.#lines.length === 0) return;
    this.#handlers.onMessage(this.#lines.splice(0).join('\n').trim());
    this.#handlers.onChange();
  }

  #clearOrInterrupt(reader: Interface): void {
    if (this.draft.join('') === '') interrupt('SIGINT');
    else {
      this.#lines = [];
      for (const name of ['e', 'u']) reader.write(null, { ctrl: true, name });
    }
  }
}
