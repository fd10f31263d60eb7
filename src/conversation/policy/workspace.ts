/** What a policy needs to know of the place where the agent works. */
export interface Workspace {
  readonly cwd: string;
  /** `cwd` and the additional directories, by their real paths. */
  readonly roots: readonly string[];
  readonly protectedNames: readonly string[];
  /** Its paths mean nothing on this machine. */
  readonly isRemote: boolean;
  /** Where the host finds what the agent finds at this real path. They differ if a sandbox shows a private copy. */
  onDisk(path: string): string;
  /** Looks at the workspace as it is now, and returns the test of whether a path is an ordinary file of it. */
  ordinaryFileTest(): Promise<(path: string) => Promise<boolean>>;
  /** Judges an absolute path by its text alone. */
  hasOrdinaryName(path: string): boolean;
}
