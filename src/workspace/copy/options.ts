import type { WorkspaceDiff } from '../history.js';
import type { ApplyOptions, ApplyResult, CommitOptions, CommitResult } from '../way-back/options.js';

/** How the private copy is made. */
export interface IsolateOptions {
  /** Files and folders to leave out of the copy, as paths from `cwd`. */
  readonly exclude?: readonly string[];
  /** Called when copying begins and ends, and up to ten times a second between. */
  readonly onProgress?: (progress: CopyProgress) => void;
}

export interface CopyProgress {
  readonly files: number;
  readonly totalFiles: number;
  readonly bytes: number;
  readonly totalBytes: number;
}

/** The ways to end with a private copy. They also work once its session has closed. */
export interface CopyActions {
  /** Merges the agent's changes into the project as it is now. If it rejects, nothing has changed. */
  apply(options?: ApplyOptions): Promise<ApplyResult>;
  /** Makes a new branch from HEAD with the agent's changes, and leaves the checkout and the index alone. */
  commit(options: CommitOptions): Promise<CommitResult>;
  /** Deletes the copy with its work. On `session.workspace`, it first closes the session. */
  discard(): Promise<void>;
}

/** A private copy that has work, or that a session holds. */
export interface KeptWorkspace extends CopyActions {
  readonly id: string;
  /** The folder that it is a copy of. */
  readonly project: string;
  readonly path: string;
  readonly agent: string;
  /** In ISO 8601. */
  readonly createdAt: string;
  /** While a session holds it, these methods reject. */
  readonly isInUse: boolean;
  /** The changes that are not yet applied. */
  diff(): Promise<WorkspaceDiff>;
}

export interface ListWorkspacesOptions {
  /** Lists only the copies of this folder. Default: those of all folders. */
  readonly cwd?: string;
  /** The `env` of the sessions, if it sets HOME or XDG_STATE_HOME. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}
