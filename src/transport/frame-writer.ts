import { Socket } from 'node:net';
import { formatBytes } from '../support/text.js';
import { AcpTransportError } from './errors.js';
import type { ClientSettings } from './options.js';

/** Writes frames to the agent, and fails if too many bytes pile up because the agent is not reading. */
export class FrameWriter {
  readonly #settings: ClientSettings;
  readonly #onFailure: (error: AcpTransportError) => void;
  /** An empty write sends nothing on a plain socket, but another stream may take it for a message. */
  readonly #isSocket: boolean;
  /** The largest message since the agent last caught up. It is exempt from the limit, so a cancel fits behind it. */
  #largestBytes = 0;

  constructor(settings: ClientSettings, onFailure: (error: AcpTransportError) => void) {
    this.#settings = settings;
    this.#onFailure = onFailure;
    this.#isSocket = settings.stdin.constructor === Socket;
  }

  /** Throws, with nothing sent, if the message cannot be written as JSON or is too large. */
  encode(message: object): string {
    const text = JSON.stringify(message);
    const limit = this.#settings.limits.maxMessageBytes;
    if (text.length * 3 <= limit || Buffer.byteLength(text) <= limit) return text;
    throw new AcpTransportError(
      'acp_message_too_large',
      `A message to the agent takes more than ${formatBytes(limit)} (limits.maxMessageBytes).`,
    );
  }

  /** `onWritten` may be left uncalled if the frame is written at once, which `flushed` then shows. */
  write(text: string, onWritten?: () => void): void {
    const { stdin, limits, onDiagnostic } = this.#settings;
    const bytes = Buffer.byteLength(text);
    this.#largestBytes = this.flushed ? bytes : Math.max(this.#largestBytes, bytes);
    if (stdin.writableLength + bytes - this.#largestBytes > limits.maxOutboundBytes) {
      const message = `The agent is not reading its input; more than ${formatBytes(limits.maxOutboundBytes)} is waiting (limits.maxOutboundBytes).`;
      this.#onFailure(new AcpTransportError('acp_outbound_overflow', message));
      return;
    }
    onDiagnostic?.({ kind: 'frame', from: 'client', text });
    // Data that must wait is queued as a Buffer, outside the heap. As a string it could take twice the memory.
    if (!this.flushed) stdin.write(Buffer.from(`${text}\n`), onWritten);
    else if (!this.#isSocket) stdin.write(`${text}\n`, onWritten);
    else {
      // A callback costs a tick, so it is passed only if the frame has to wait, with an empty write behind the frame.
      stdin.write(`${text}\n`);
      if (onWritten && !this.flushed) stdin.write('', onWritten);
    }
  }

  get flushed(): boolean {
    return this.#settings.stdin.writableLength === 0;
  }
}
