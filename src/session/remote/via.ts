/** What is to run on the other machine, with our rules applied. */
export interface ViaLaunch {
  readonly command: string;
  readonly args: readonly string[];
  /** Only the variables that we set or that you named. They may be secret, so keep their values off command lines. */
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string;
  /** Ports of this machine's 127.0.0.1 that the agent must reach at its own 127.0.0.1, for host tools. */
  readonly ports: readonly number[];
}

/** The program to run on this machine. Its standard streams must be the agent's. */
export interface ViaProgram {
  readonly command: string;
  readonly args?: readonly string[];
  /** Set over the short list that it inherits. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/** Starts an agent somewhere else. It is called for each start. */
export interface Via {
  (launch: ViaLaunch): ViaProgram | Promise<ViaProgram>;
  /** What bindings call that place, with no secret in it. A conversation is resumed only there. */
  readonly location?: string;
}
