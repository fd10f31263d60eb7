import { CopyView } from '../sandbox/copy-view.js';
import type { ShownCopy } from '../sandbox/options.js';
import { TOOL_SETTINGS } from '../support/tool-settings.js';
import { hasOrdinaryName, ordinaryFileTest } from './protected-paths.js';

export interface WorkspaceLayout {
  readonly cwd: string;
  /** The private copy that a sandbox shows at `cwd`. */
  readonly shownCopy?: ShownCopy;
  readonly additionalDirectories: readonly string[];
  /** Every folder that one of the session's agents was given to write. No program in them is trusted. */
  readonly writableRoots: readonly string[];
  /** The agents' own settings files and folders. */
  readonly settingsNames: () => readonly string[];
  readonly isRemote: boolean;
}

/** Where a session's work happens: what may be written, and what is protected. */
export class Workspace {
  /** The working folder, as the agent names it. To look at its files, use `onDisk`. */
  readonly cwd: string;
  readonly copy: CopyView | undefined;
  readonly roots: readonly [string, ...string[]];
  readonly writableRoots: readonly string[];
  readonly isRemote: boolean;
  readonly #settingsNames: WorkspaceLayout['settingsNames'];
  #protectedNames: readonly string[] | undefined;

  constructor(layout: WorkspaceLayout) {
    this.cwd = layout.cwd;
    this.copy = layout.shownCopy && new CopyView(layout.shownCopy);
    this.roots = [layout.cwd, ...layout.additionalDirectories];
    this.writableRoots = layout.writableRoots;
    this.#settingsNames = layout.settingsNames;
    this.isRemote = layout.isRemote;
  }

  /** The list is long, and a session that never writes does without it. */
  get protectedNames(): readonly string[] {
    this.#protectedNames ??= ['.git', ...TOOL_SETTINGS, ...this.#settingsNames()];
    return this.#protectedNames;
  }

  /** Where the host finds what the agent finds at this real path. */
  readonly onDisk = (path: string): string => this.copy?.onDisk(path) ?? path;
  readonly ordinaryFileTest = (): ReturnType<typeof ordinaryFileTest> => ordinaryFileTest(this);
  readonly hasOrdinaryName = (path: string): boolean => hasOrdinaryName(path, this);
}
