import { Socket } from 'node:net';
import { codeOf } from '../support/errors.js';
import { formatBytes } from '../support/text.js';
import { AcpTransportError } from './errors.js';
import { LineBuffer } from './line-buffer.js';
import type { ClientSettings } from './options.js';

/** After the agent has gone, a process that it left behind can hold the pipe open for ever. */
const LAST_OUTPUT_WAIT_MS = 250;
const LAST_OUTPUT_BYTES = 16 * 2 ** 20;

export interface LineConsumer {
  onLine(line: string, bytes: number, wellFormed: boolean): void;
  /** Called with what `onLine` threw, or with why no more lines will come. */
  onFailure(error: unknown): void;
}

/** Reads lines from the agent, pausing when `admitFrame` refuses one. All lines are delivered before the end. */
export class FrameReader {
  readonly #settings: ClientSettings;
  readonly #consumer: LineConsumer;
  /** Calling `read` inside a `data` handler is safe on a plain socket, but may not be on other streams. */
  readonly #isSocket: boolean;
  readonly #lines: LineBuffer;
  #source: 'open' | 'draining' | 'ended' | 'detached' = 'open';
  #drainTimer: NodeJS.Timeout | undefined;
  #pumping = false;
  #held = false;

  constructor(settings: ClientSettings, consumer: LineConsumer) {
    this.#settings = settings;
    this.#consumer = consumer;
    const { stdout, limits } = settings;
    this.#lines = new LineBuffer(limits.maxMessageBytes);
    this.#isSocket = stdout.constructor === Socket;
    stdout.on('data', this.#onData).on('end', this.#onEnd).on('close', this.#onEnd).on('error', this.#onEnd).resume();
    if (!stdout.readable) queueMicrotask(this.#onEnd);
  }

  resume(): void {
    if (this.#held) this.#pump();
  }

  /** The agent is gone: take what it wrote, then end even if the stream does not. */
  drain(): void {
    if (this.#source !== 'open') return;
    this.#source = 'draining';
    // `setImmediate` gives pending reads one more chance, in case the event loop was blocked during the wait.
    this.#drainTimer = setTimeout(() => setImmediate(this.#onEnd), LAST_OUTPUT_WAIT_MS);
    this.#settings.stdout.resume();
  }

  detach(): void {
    this.#source = 'detached';
    this.#lines.clear();
    clearTimeout(this.#drainTimer);
    this.#settings.stdout
      .off('data', this.#onData)
      .off('end', this.#onEnd)
      .off('close', this.#onEnd)
      .off('error', this.#onEnd)
      .pause();
  }

  readonly #onData = (chunk: Uint8Array | string): void => {
    this.#lines.push(Buffer.isBuffer(chunk) ? chunk : Buffer.from(chunk));
    this.#pump();
    // Asks for more data now. The stream would schedule a tick for it, which costs as much as checking a small frame.
    if (this.#isSocket && this.#source === 'open' && !this.#held) this.#settings.stdout.read(0);
  };

  readonly #onEnd = (): void => {
    if (this.#source === 'detached') return;
    this.#source = 'ended';
    this.#pump();
  };

  #pump(): void {
    if (this.#pumping) return;
    this.#pumping = true;
    try {
      this.#held = !this.#deliverLines();
      this.#regulate();
    } catch (error) {
      this.#consumer.onFailure(error);
    } finally {
      this.#pumping = false;
    }
  }

  /** Returns false if a line was not admitted. */
  #deliverLines(): boolean {
    const { admitFrame, limits } = this.#settings;
    for (let bytes = this.#lines.peek(); bytes >= 0; bytes = this.#lines.peek()) {
      if (bytes > limits.maxMessageBytes) throw this.#tooLarge();
      if (admitFrame && !admitFrame(bytes)) return false;
      this.#consumer.onLine(this.#lines.take(), bytes, this.#lines.wellFormed);
    }
    if (this.#lines.partialBytes > limits.maxMessageBytes) throw this.#tooLarge();
    return this.#source !== 'ended' || this.#deliverLastLine();
  }

  /** The last line may lack its line feed. */
  #deliverLastLine(): boolean {
    const bytes = this.#lines.partialBytes;
    if (bytes === 0) return true;
    if (this.#settings.admitFrame && !this.#settings.admitFrame(bytes)) return false;
    try {
      this.#consumer.onLine(this.#lines.takePartial(), bytes, this.#lines.wellFormed);
    } catch (error) {
      // The agent probably died while it wrote this line, and then its death is the error to report.
      if (codeOf(error) !== 'acp_malformed_message') throw error;
    }
    return true;
  }

  #regulate(): void {
    const { stdout } = this.#settings;
    if (this.#source === 'detached') return;
    if (this.#source === 'ended' && !this.#held)
      throw new AcpTransportError('acp_peer_closed', 'The agent closed its connection.');
    const readAhead = this.#source === 'draining' && this.#lines.waitingBytes < LAST_OUTPUT_BYTES;
    if (this.#held && !readAhead) stdout.pause();
    else if (stdout.isPaused()) stdout.resume();
  }

  #tooLarge(): AcpTransportError {
    const limit = formatBytes(this.#settings.limits.maxMessageBytes);
    return new AcpTransportError(
      'acp_message_too_large',
      `The agent sent a message of more than ${limit} (limits.maxMessageBytes).`,
    );
  }
}
