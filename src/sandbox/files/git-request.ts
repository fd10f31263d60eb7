import type { CopyView } from '../copy-view.js';
import type { UserFolders } from '../home/user-folders.js';
import type { Lifecycle } from '../lifecycle.js';
import type { Surroundings } from './programs.js';

export interface GitRequest extends Lifecycle, Surroundings {
  readonly workspace: string;
  readonly copy: CopyView | undefined;
  readonly access: 'read' | 'write';
  readonly user: UserFolders;
  /** The agent's HOME. */
  readonly home: string;
  /** False if the caller chose a HOME, which gets none of the user's settings. */
  readonly usesSettings: boolean;
  /** Lines to add to the user's ignore rules. */
  readonly ignoreRules: string;
  readonly env: Readonly<Record<string, string>>;
  /** Makes a file that lasts as long as the sandbox, and returns its path on the host. */
  addFile(name: string, content: string): string;
}
