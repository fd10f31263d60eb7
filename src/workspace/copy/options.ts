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
