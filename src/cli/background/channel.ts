import type { Socket } from 'node:net';
import { ignore } from '../../support/cleanup.js';
import { formatBytes } from '../../support/text.js';
import { LineBuffer } from '../../transport/line-buffer.js';
import { usageError } from '../failures.js';

const MAX_LINE_BYTES = 128 * 2 ** 20;

/** JSON lines over a socket. */
export class Channel<Incoming, Outgoing> {
  readonly socket: Socket;

  constructor(socket: Socket) {
    this.socket = socket.on('error', ignore);
  }

  send(message: Outgoing): void {
    const line = `${JSON.stringify(message)}\n`;
    if (line.length * 3 > MAX_LINE_BYTES && Buffer.byteLength(line) > MAX_LINE_BYTES)
      throw usageError(`A message to or from a background session may have up to ${formatBytes(MAX_LINE_BYTES)}.`);
    if (!this.socket.writable) return;
    // The messages of one tick share a system call.
    if (!this.socket.writableCorked) {
      this.socket.cork();
      process.nextTick(() => this.socket.uncork());
    }
    this.socket.write(line);
  }

  /** Resolves once the other side has read enough, or has gone. */
  drained(): Promise<void> {
    const { socket } = this;
    return new Promise((resolve) => {
      const done = (): void => {
        socket.off('drain', done).off('close', done);
        resolve();
      };
      if (socket.writableNeedDrain) socket.on('drain', done).on('close', done);
      else resolve();
    });
  }

  /** Ends when the connection does. A line that is too long, or is not JSON, ends the connection. */
  async *receive(): AsyncGenerator<Incoming, void> {
    const lines = new LineBuffer(MAX_LINE_BYTES);
    try {
      for await (const chunk of this.socket) {
        lines.push(chunk);
        for (let bytes = lines.peek(); bytes >= 0; bytes = lines.peek()) {
          if (bytes > MAX_LINE_BYTES) return;
          yield JSON.parse(lines.take());
        }
        if (lines.partialBytes > MAX_LINE_BYTES) return;
      }
    } catch {
      this.socket.destroy();
    }
  }
}
