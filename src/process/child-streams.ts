import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { Socket } from 'node:net';
import { ignore } from '../support/cleanup.js';
import { settlesWithin } from '../support/deadline.js';

/** The host's ends of a child's stdin, stdout and stderr, and the child's process handle. */
export class ChildStreams {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<unknown>;
  #draining = false;

  constructor(child: ChildProcessWithoutNullStreams) {
    this.#child = child;
    this.#closed = new Promise((resolve) => child.once('close', resolve));
    for (const emitter of [child, child.stdin, child.stdout, child.stderr]) emitter.on('error', ignore);
    // On exit Node resumes each stream listed here, which would discard unread output and undo a reader's pause.
    child.stdio.fill(null);
  }

  /** Reads both outputs to their end. `data` listeners still get every chunk. */
  drain(): void {
    if (this.#draining) return;
    this.#draining = true;
    for (const stream of [this.#child.stdout, this.#child.stderr]) {
      // Unlike resume(), this also works against a reader that pauses again or has abandoned an iterator.
      const readAll = (): void => {
        while (stream.read() !== null);
      };
      stream.on('readable', readAll);
      readAll();
    }
  }

  /** Whether the child is reaped and both outputs are closed in time. Node destroys stdin by itself on exit. */
  closeWithin(ms: number): Promise<boolean> {
    return settlesWithin(this.#closed, ms);
  }

  destroy(): void {
    for (const stream of [this.#child.stdin, this.#child.stdout, this.#child.stderr]) stream.destroy();
  }

  /** Lets the host exit although something could not be ended. */
  releaseHost(): void {
    this.#child.unref();
    for (const stream of [this.#child.stdin, this.#child.stdout, this.#child.stderr]) {
      if (stream instanceof Socket && !stream.destroyed) stream.unref();
    }
  }
}
