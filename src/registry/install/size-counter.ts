import { limitExceeded } from '../../installations/errors.js';
import { formatBytes } from '../../support/text.js';
import type { Limits } from './options.js';

/** Counts an installation's files and bytes, and throws when either passes its limit. */
export class SizeCounter {
  readonly #limits: Limits;
  #entries = 0;
  #bytes = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  addEntry(bytes = 0): void {
    const { maxEntries } = this.#limits;
    if (++this.#entries > maxEntries)
      throw limitExceeded('The agent has too many files', maxEntries, 'limits.maxEntries');
    this.addBytes(bytes);
  }

  addBytes(bytes: number): void {
    const { maxInstalledBytes } = this.#limits;
    this.#bytes += bytes;
    if (this.#bytes <= maxInstalledBytes) return;
    throw limitExceeded('The unpacked agent is too large', formatBytes(maxInstalledBytes), 'limits.maxInstalledBytes');
  }
}
