const SMALL_PIECE_BYTES = 1024;
const LONG_LINE_BYTES = 2 ** 20;
/** A resizable buffer reserves address space for its maximum size, which a host may limit, so it grows in steps. */
const ROOM_TO_GROW = 8;

/** Collects a line that arrives in several chunks. */
export class PartialLine {
  readonly #maxBytes: number;
  #pieces: Buffer[] = [];
  /** A long line is copied here, so its chunks can be freed. Shrinking it frees memory without waiting for the GC. */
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
    // Small pieces are joined, or an agent that writes single bytes would cost one object for each byte.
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
