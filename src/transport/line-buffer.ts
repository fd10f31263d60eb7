import { isAscii, isUtf8 } from 'node:buffer';

const NEWLINE = 0x0a;
const SMALL_PIECE_BYTES = 1024;
/** A line that is cut from a chunk's text keeps all of that text alive. */
const MAX_TEXT_BYTES = 128 * 1024;
const EMPTY: Buffer = Buffer.alloc(0);

/** Splits bytes into lines in linear time. A line's size is known before it is decoded. */
export class LineBuffer {
  #waiting: Buffer[] = [];
  #nextWaiting = 0;
  #chunk = EMPTY;
  /** The chunk as text, if its offsets are those of the bytes. Decoding each short line costs as much as checking it. */
  #text: string | undefined;
  #start = 0;
  #end = -1;
  /** The start of the current line, from earlier chunks. */
  #pieces: Buffer[] = [];
  #pieceBytes = 0;
  /** Bytes in chunks that have not been looked at. */
  waitingBytes = 0;
  /** Whether the line last taken was well-formed UTF-8. */
  wellFormed = true;

  push(chunk: Buffer): void {
    this.#waiting.push(chunk);
    this.waitingBytes += chunk.length;
  }

  /** How much of an unfinished line has arrived. */
  get partialBytes(): number {
    return this.#pieceBytes;
  }

  /** The size of the next whole line, or -1 if there is none yet. */
  peek(): number {
    while (this.#end < 0) {
      if (this.#start < this.#chunk.length) {
        this.#end = this.#text?.indexOf('\n', this.#start) ?? this.#chunk.indexOf(NEWLINE, this.#start);
        if (this.#end >= 0) break;
        this.#keep(this.#chunk.subarray(this.#start));
      }
      if (!this.#advance()) return -1;
    }
    return this.#pieceBytes + this.#end - this.#start;
  }

  /** Decodes and removes the line that `peek` found. */
  take(): string {
    let bytes = this.#chunk;
    let start = this.#start;
    let end = this.#end;
    this.#start = end + 1;
    this.#end = -1;
    this.wellFormed = true;
    if (this.#pieceBytes === 0 && this.#text !== undefined) return this.#text.slice(start, end);
    if (this.#pieceBytes > 0) {
      bytes = Buffer.concat([...this.#pieces, bytes.subarray(start, end)]);
      start = 0;
      end = bytes.length;
      this.#pieces = [];
      this.#pieceBytes = 0;
    }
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
    return this.#pieceBytes + chunk.length <= MAX_TEXT_BYTES && isAscii(chunk);
  }

  #keep(piece: Buffer): void {
    this.#pieceBytes += piece.length;
    const last = this.#pieces.at(-1);
    // An agent that drips single bytes would otherwise cost an object for each.
    if (last && last.length + piece.length <= SMALL_PIECE_BYTES)
      this.#pieces[this.#pieces.length - 1] = Buffer.concat([last, piece]);
    else this.#pieces.push(piece);
  }
}
