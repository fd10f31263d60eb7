import { join, relative, resolve } from 'node:path';
import { realLocation } from '../support/paths.js';
import { findWorkTree } from './files/git.js';
import { isWithin } from './files/mounts.js';
import { look } from './files/trace-path.js';
import type { ShownCopy } from './options.js';

/** Translates between the paths that an agent names and those of the private copy that its sandbox shows there. */
export class CopyView {
  readonly shown: ShownCopy;
  /** What the copy stands in for: the project, and the git folder of a repository around it. */
  readonly originals: readonly string[];
  /** The top of the copied checkout, and of the original. */
  readonly #top: { readonly copy: string; readonly original: string };

  constructor(shown: ShownCopy) {
    this.shown = shown;
    const copy = findWorkTree(shown.path, [shown.folder]) ?? shown.path;
    this.#top = { copy, original: resolve(shown.project, relative(shown.path, copy)) };
    this.originals = [shown.project, ...(copy === shown.path ? [] : [join(this.#top.original, '.git')])];
  }

  /** Where the host can read what the agent finds at `path`. In an overlay that may be the original, so never write there. */
  readonly onDisk = (path: string): string => {
    const inCopy = this.toCopy(path);
    const overlay = this.overlayAt(inCopy);
    if (!overlay) return inCopy;
    const changed = join(overlay.upper, relative(join(this.shown.path, overlay.path), inCopy));
    return look(changed) ? changed : this.toNamed(inCopy);
  };

  /** The place in the copy for a path of the original. Any other path stays as it is. */
  readonly toCopy = (path: string): string =>
    this.originals.some((original) => isWithin(original, path))
      ? join(this.#top.copy, relative(this.#top.original, path))
      : path;

  /** The agent's name for a place in the copy. Any other path stays as it is. */
  readonly toNamed = (path: string): string =>
    isWithin(this.#top.copy, path) ? join(this.#top.original, relative(this.#top.copy, path)) : path;

  /** Where a place in the copy leads, with its links followed as the agent would follow them. */
  async follow(inCopy: string): Promise<string> {
    return this.toCopy(await realLocation(this.toNamed(inCopy), this.onDisk));
  }

  overlayAt(inCopy: string): ShownCopy['overlays'][number] | undefined {
    return this.shown.overlays.find(({ path }) => isWithin(join(this.shown.path, path), inCopy));
  }
}
