import type { WorkspaceDiff } from '../history.js';
import type { ApplyOptions, ApplyResult, CommitOptions, CommitResult } from '../way-back/options.js';

/** How a folder is copied. */
export interface CopyOptions {
  /** Files and folders to leave out of the copy, as paths from `cwd`. */
  readonly exclude?: readonly string[];
  /** Called when copying begins and ends, and up to ten times a second between. */
  readonly onProgress?: (progress: CopyProgress) => void;
}

/** How the private copy is made. */
export interface IsolateOptions extends CopyOptions {
  /** Starts from this snapshot of `cwd`, in place of the folder as it is now. */
  readonly from?: WorkspaceSnapshot;
  /** Tells the copy from others in a list. */
  readonly label?: string;
}

export interface SnapshotOptions extends CopyOptions {
  /** Default: the current folder. */
  readonly cwd?: string;
  /** Its HOME or XDG_STATE_HOME decides where the snapshot and its copies are kept. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** True if all its sessions will be in the sandbox. Large ignored folders are then overlays, and are not copied. */
  readonly sandbox?: boolean;
  readonly signal?: AbortSignal;
}

/** A folder as it was at one time. */
export interface WorkspaceSnapshot extends AsyncDisposable {
  readonly project: string;
  /** Deletes it. The copies that were made from it stay. */
  discard(): Promise<void>;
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
  readonly label?: string;
  /** In ISO 8601. */
  readonly createdAt: string;
  /** While a session holds it, these methods reject. */
  readonly isInUse: boolean;
  readonly failedCheck?: WorkspaceDiff['failedCheck'];
  /** The changes that are not yet applied. */
  diff(): Promise<WorkspaceDiff>;
}

export interface ListWorkspacesOptions {
  /** Lists only the copies of this folder. Default: those of all folders. */
  readonly cwd?: string;
  /** The `env` of the sessions, if it sets HOME or XDG_STATE_HOME. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}
