import type { Key } from 'node:readline';

/** The rows at the bottom of the terminal, which are redrawn in place, and any message that is being typed there. */
export interface Footer {
  /** Draws below what has been printed. `unfinished` is a line that has no end yet. */
  draw(unfinished: string, spinner: string | undefined): void;
  erase(): void;
  /** Breaks the lines of a note that is printed above it. */
  fit?(note: string): string;
  /** Lets go of the keyboard once no message is half typed, or the signal has aborted. */
  release(signal: AbortSignal | undefined): Promise<void>;
  /** Keeps a key that a dialog got, but that belongs to a message. */
  keep(text: string | undefined, key: Key): void;
  /** Takes the keyboard back. */
  resume(): void;
}
