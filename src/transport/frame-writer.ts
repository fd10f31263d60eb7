import { formatBytes } from '../support/text.js';
import { AcpTransportError } from './errors.js';
import type { ClientSettings } from './options.js';

/** Writes frames to the agent, and refuses to pile them up behind one that does not read. */
export class FrameWriter {
  readonly #settings: ClientSettings;
  readonly #onFailure: (error: AcpTransportError) => void;
  /** The largest message since the agent last caught up. It always fits, and a cancel fits behind it. */
  #largestBytes = 0;
  /** All that has ever had to wait in the stream, in the units of its `writableLength`. */
  #delayedLength = 0;

  constructor(settings: ClientSettings, onFailure: (error: AcpTransportError) => void) {
    this.#settings = settings;
    this.#onFailure = onFailure;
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

  /**
   * If the frame has to wait, returns its place in line, for `hasWritten`. A write callback would say the same, but
   * Node schedules a tick for each.
   */
  write(text: string): number | undefined {
    const { stdin, limits, onDiagnostic } = this.#settings;
    const bytes = Buffer.byteLength(text);
    this.#largestBytes = stdin.writableLength === 0 ? bytes : Math.max(this.#largestBytes, bytes);
    if (stdin.writableLength + bytes - this.#largestBytes > limits.maxOutboundBytes) {
      const message = `The agent is not reading its input; more than ${formatBytes(limits.maxOutboundBytes)} is waiting (limits.maxOutboundBytes).`;
      this.#onFailure(new AcpTransportError('acp_outbound_overflow', message));
      return undefined;
    }
    onDiagnostic?.({ kind: 'frame', from: 'client', text });
    const ahead = stdin.writableLength;
    // What has to wait does so outside the heap, where as text it could take twice its size.
    stdin.write(ahead === 0 ? `${text}\n` : Buffer.from(`${text}\n`));
    const delayed = stdin.writableLength - ahead;
    if (delayed <= 0) return undefined;
    this.#delayedLength += delayed;
    return this.#delayedLength;
  }

  hasWritten(place: number): boolean {
    return this.#delayedLength - this.#settings.stdin.writableLength >= place;
  }
}
