import { isAscii, isUtf8 } from 'node:buffer';
import { PartialLine } from './partial-line.js';

const NEWLINE = 0x0a;
/** Larger chunks are not decoded whole, because a line sliced from a string keeps the whole string in memory. */
const MAX_TEXT_BYTES = 128 * 1024;
const EMPTY: Buffer = Buffer.alloc(0);

/** Splits bytes into lines in linear time. A line's size is known before it is decoded. */
export class LineBuffer {
  #waiting: Buffer[] = [];
  #nextWaiting = 0;
  #chunk = EMPTY;
  /** The chunk decoded once, if it has one byte for each character. This is cheaper than decoding each short line. */
  #text: string | undefined;
  #start = 0;
  #end = -1;
  /** The start of the current line, from earlier chunks. */
  readonly #partial: PartialLine;
  /** Bytes in chunks that have not been looked at. */
  waitingBytes = 0;
  /** Whether the line last taken was well-formed UTF-8. */
  wellFormed = true;

  /** A line of more than `maxLineBytes` is measured, but must not be taken. */
  constructor(maxLineBytes: number) {
    this.#partial = new PartialLine(maxLineBytes);
  }

  push(chunk: Buffer): void {
    this.#waiting.push(chunk);
    this.waitingBytes += chunk.length;
  }

  /** How much of an unfinished line has arrived. */
  get partialBytes(): number {
    return this.#partial.bytes;
  }

  /** The size of the next whole line, or -1 if there is none yet. */
  peek(): number {
    while (this.#end < 0) {
      if (this.#start < this.#chunk.length) {
        this.#end = this.#text?.indexOf('\n', this.#start) ?? this.#chunk.indexOf(NEWLINE, this.#start);
        if (this.#end >= 0) break;
        this.#partial.append(this.#chunk.subarray(this.#start));
      }
      if (!this.#advance()) return -1;
    }
    return this.#partial.bytes + this.#end - this.#start;
  }

  /** Decodes and removes the line that `peek` found. */
  take(): string {
    const start = this.#start;
    const end = this.#end;
    this.#start = end + 1;
    this.#end = -1;
    this.wellFormed = true;
    if (this.#partial.bytes === 0) return this.#text?.slice(start, end) ?? this.#decode(this.#chunk, start, end);
    this.#partial.append(this.#chunk.subarray(start, end));
    const line = this.#decode(this.#partial.join(), 0, this.#partial.bytes);
    this.#partial.clear();
    return line;
  }

  /** Decodes and removes the unfinished line, once `peek` has found no whole one. */
  takePartial(): string {
    this.#end = this.#start;
    return this.take();
  }

  /** Drops all that has not been taken. */
  clear(): void {
    this.#partial.clear();
    this.#waiting = [];
    this.#nextWaiting = 0;
    this.waitingBytes = 0;
    this.#end = -1;
    this.#advance();
  }

  #decode(bytes: Buffer, start: number, end: number): string {
    const line = bytes.toString(undefined, start, end);
    this.wellFormed = !line.includes('\uFFFD') || isUtf8(bytes.subarray(start, end));
    return line;
  }

  #advance(): boolean {
    const next = this.#waiting[this.#nextWaiting++];
    this.#chunk = next ?? EMPTY;
    this.#text = next && this.#isWorthDecoding(next) ? next.toString('latin1') : undefined;
    this.#start = 0;
    this.waitingBytes -= this.#chunk.length;
    if (this.#nextWaiting >= this.#waiting.length) {
      this.#waiting = [];
      this.#nextWaiting = 0;
    }
    return next !== undefined;
  }

  /** A chunk that continues a long line probably ends none, so its text would go unused. */
  #isWorthDecoding(chunk: Buffer): boolean {
    return this.#partial.bytes + chunk.length <= MAX_TEXT_BYTES && isAscii(chunk);
  }
}
