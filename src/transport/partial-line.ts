const SMALL_PIECE_BYTES = 1024;
const LONG_LINE_BYTES = 2 ** 20;
/** A store takes address space for its largest size at once, and a host may have a limit on that. */
const ROOM_TO_GROW = 8;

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
    const store = this.#store && this.bytes <= this.#store.maxByteLength ? this.#store : this.#moveToNewStore(offset);
    if (this.bytes > store.byteLength) store.resize(Math.min(this.bytes + LONG_LINE_BYTES, store.maxByteLength));
    new Uint8Array(store).set(piece, offset);
  }

  #moveToNewStore(keptBytes: number): ArrayBuffer {
    const store = new ArrayBuffer(keptBytes, { maxByteLength: Math.min(this.bytes * ROOM_TO_GROW, this.#maxBytes) });
    const kept = this.#store ? Buffer.from(this.#store, 0, keptBytes) : Buffer.concat(this.#pieces.splice(0));
    new Uint8Array(store).set(kept);
    this.#store?.resize(0);
    this.#store = store;
    return store;
  }
}
