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
    const total = this.bytes + piece.length;
    if (total <= this.#maxBytes) {
      if (total <= LONG_LINE_BYTES) this.#keep(piece);
      else new Uint8Array(this.#storeFor(total)).set(piece, this.bytes);
    }
    this.bytes = total;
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

  #storeFor(total: number): ArrayBuffer {
    const store = this.#store && total <= this.#store.maxByteLength ? this.#store : this.#moveToNewStore(total);
    if (total > store.byteLength) store.resize(Math.min(total + LONG_LINE_BYTES, store.maxByteLength));
    return store;
  }

  #moveToNewStore(total: number): ArrayBuffer {
    const store = new ArrayBuffer(this.bytes, { maxByteLength: Math.min(total * ROOM_TO_GROW, this.#maxBytes) });
    new Uint8Array(store).set(this.join());
    this.#store?.resize(0);
    this.#store = store;
    this.#pieces = [];
    return store;
  }
}
