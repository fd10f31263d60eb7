import type { Warn } from '../../support/codes.js';
import type { UserFolders } from '../home/user-folders.js';

export interface GitRequest {
  readonly workspace: string;
  readonly access: 'read' | 'write';
  readonly user: UserFolders;
  /** The agent's HOME. */
  readonly home: string;
  /** False if the caller chose a HOME, which gets none of the user's settings. */
  readonly usesSettings: boolean;
  /** Lines to add to the user's ignore rules. */
  readonly ignoreRules: string;
  readonly env: Readonly<Record<string, string>>;
  /** Folders that must never be shown whole, such as HOME. */
  readonly closed: readonly string[];
  /** Folders that an agent may have written. */
  readonly untrusted: readonly string[];
  /** Makes a file that lasts as long as the sandbox, and returns its path on the host. */
  addFile(name: string, content: string): string;
  readonly warn: Warn;
  /** Takes what must be undone when the sandbox has ended, or has failed to start. */
  addCleanup(cleanUp: () => unknown): void;
}
