import { FrameWriter } from './frame-writer.js';

const MAX_BATCH_LENGTH = 64 * 1024;

/** Joins the frames of one tick into one write, since a system call costs more than making a small frame. */
export class BatchingWriter extends FrameWriter {
  #batch = '';

  queue(text: string): void {
    if (this.#batch === '') setImmediate(this.flush);
    this.#batch += this.#batch === '' ? text : `\n${text}`;
    if (this.#batch.length >= MAX_BATCH_LENGTH) this.flush();
  }

  override write(text: string, onWritten?: () => void): void {
    this.flush();
    super.write(text, onWritten);
  }

  readonly flush = (): void => {
    const batch = this.#batch;
    this.#batch = '';
    if (batch !== '') super.write(batch);
  };
}
