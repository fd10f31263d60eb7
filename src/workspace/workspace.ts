import type { Warn } from '../support/codes.js';
import { TOOL_SETTINGS } from '../support/tool-settings.js';
import type { Changes, ChangeTracker } from './changes/change-tracker.js';
import { hasOrdinaryName, ordinaryFileTest } from './protected-paths.js';

export interface WorkspaceLayout {
  readonly cwd: string;
  readonly additionalDirectories: readonly string[];
  /** Every folder that one of the session's agents was given to write. No program in them is trusted. */
  readonly writableRoots: readonly string[];
  /** The agents' own settings files and folders. */
  readonly settingsNames: readonly string[];
  readonly isRemote: boolean;
}

/** Where a session's work happens: what may be written, what is protected, and what has changed. */
export class Workspace {
  readonly cwd: string;
  readonly roots: readonly [string, ...string[]];
  readonly writableRoots: readonly string[];
  readonly protectedNames: readonly string[];
  readonly isRemote: boolean;
  #isClosed = false;
  #tracker: Promise<ChangeTracker> | undefined;

  constructor(layout: WorkspaceLayout) {
    this.cwd = layout.cwd;
    this.roots = [layout.cwd, ...layout.additionalDirectories];
    this.writableRoots = layout.writableRoots;
    this.protectedNames = ['.git', ...TOOL_SETTINGS, ...layout.settingsNames];
    this.isRemote = layout.isRemote;
  }

  readonly ordinaryFileTest = (): ReturnType<typeof ordinaryFileTest> => ordinaryFileTest(this);
  readonly hasOrdinaryName = (path: string): boolean => hasOrdinaryName(path, this);

  /** The step that finds one turn's real changes. The code that does so is loaded only then. */
  trackChanges(warn: Warn) {
    let finish = async (): Promise<Changes> => ({ changes: [], patch: '' });
    let changes: Changes | undefined;
    return {
      prepare: async (signal: AbortSignal): Promise<void> => {
        // The prompt is about to be refused, and nothing would remove a new tracker's folder.
        if (this.#isClosed) return;
        this.#tracker ??= import('./changes/change-tracker.js').then(
          ({ ChangeTracker }) => new ChangeTracker(this.cwd, this.writableRoots, warn),
        );
        finish = await (await this.#tracker).begin(signal);
      },
      async conclude(): Promise<void> {
        changes = await finish();
      },
      report: (completion?: object): Changes | undefined => changes ?? (completion && { changes: [], patch: '' }),
    };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await (await this.#tracker)?.close();
  }
}
