import { TOOL_SETTINGS } from '../support/tool-settings.js';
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

/** Where a session's work happens: what may be written, and what is protected. */
export class Workspace {
  readonly cwd: string;
  readonly roots: readonly [string, ...string[]];
  readonly writableRoots: readonly string[];
  readonly protectedNames: readonly string[];
  readonly isRemote: boolean;

  constructor(layout: WorkspaceLayout) {
    this.cwd = layout.cwd;
    this.roots = [layout.cwd, ...layout.additionalDirectories];
    this.writableRoots = layout.writableRoots;
    this.protectedNames = ['.git', ...TOOL_SETTINGS, ...layout.settingsNames];
    this.isRemote = layout.isRemote;
  }

  readonly ordinaryFileTest = (): ReturnType<typeof ordinaryFileTest> => ordinaryFileTest(this);
  readonly hasOrdinaryName = (path: string): boolean => hasOrdinaryName(path, this);
}
