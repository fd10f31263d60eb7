const SMALL_PIECE_BYTES = 1024;
const LONG_LINE_BYTES = 2 ** 20;

/** Collects a line that arrives in several chunks. */
export class PartialLine {
  readonly #maxBytes: number;
  #pieces: Buffer[] = [];
  /** A long line is copied here as it arrives, so its chunks can go. Shrinking frees it at once, without the collector. */
  #store: ArrayBuffer | undefined;
  bytes = 0;

  /** Past `maxBytes` a line is only counted, since it will be refused. */
  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  append(piece: Buffer): void {
    const offset = this.bytes;
    this.bytes += piece.length;
    if (this.bytes > this.#maxBytes) return;
    if (this.bytes <= LONG_LINE_BYTES) this.#keep(piece);
    else this.#copy(piece, offset);
  }

  /** The result is valid until `clear`. */
  join(): Buffer {
    return this.#store ? Buffer.from(this.#store, 0, this.bytes) : Buffer.concat(this.#pieces);
  }

  clear(): void {
    this.#store?.resize(0);
    this.#store = undefined;
    this.#pieces = [];
    this.bytes = 0;
  }

  #keep(piece: Buffer): void {
    const last = this.#pieces.at(-1);
    // An agent that drips single bytes would otherwise cost an object for each.
    if (last && last.length + piece.length <= SMALL_PIECE_BYTES)
      this.#pieces[this.#pieces.length - 1] = Buffer.concat([last, piece]);
    else this.#pieces.push(piece);
  }

  #copy(piece: Buffer, offset: number): void {
    if (!this.#store) {
      this.#store = new ArrayBuffer(offset, { maxByteLength: this.#maxBytes });
      new Uint8Array(this.#store).set(Buffer.concat(this.#pieces.splice(0)));
    }
    if (this.bytes > this.#store.byteLength) this.#store.resize(Math.min(this.bytes + LONG_LINE_BYTES, this.#maxBytes));
    new Uint8Array(this.#store).set(piece, offset);
  }
}
