export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  /** The start time, in the reader's own form. With the PID it identifies a process. */
  readonly started: string;
  readonly zombie: boolean;
}

/** One system's way to see processes. Its methods throw rather than report a live process as missing. */
export interface ProcessReader {
  read(pid: number): ProcessInfo | undefined;
  list(): Promise<ProcessTable>;
  /** Only where environments can be read, and start times are numbers. Empty if this one is hidden from us. */
  variableNames?(pid: number): string[];
  commandLine?(pid: number): string;
}

/** The system's processes during one scan. */
export class ProcessTable {
  readonly #relatives = new Map<number, number[]>();
  readonly #listed: ReadonlyMap<number, ProcessInfo>;
  readonly get: (pid: number) => ProcessInfo | undefined;

  /** `listed` may be out of date, so it only suggests which PIDs to check. `get` gives a process's current state. */
  constructor(listed: ReadonlyMap<number, ProcessInfo>, get: (pid: number) => ProcessInfo | undefined) {
    this.#listed = listed;
    this.get = get;
    for (const { pid, parent, group } of listed.values()) {
      this.#relate(parent, pid);
      if (group !== parent) this.#relate(group, pid);
    }
  }

  listed(): Iterable<ProcessInfo> {
    return this.#listed.values();
  }

  lists(pid: number): boolean {
    return this.#listed.has(pid);
  }

  /** The PIDs that were last seen with this parent or in this group. */
  listedUnder(id: number): readonly number[] {
    return this.#relatives.get(id) ?? [];
  }

  childrenOf(pid: number): ProcessInfo[] {
    return this.#relativesOf(pid).filter(({ parent }) => parent === pid);
  }

  membersOf(id: number): ProcessInfo[] {
    return this.#relativesOf(id).filter(({ group }) => group === id);
  }

  #relativesOf(id: number): ProcessInfo[] {
    return this.listedUnder(id).flatMap((pid) => this.get(pid) ?? []);
  }

  #relate(id: number, pid: number): void {
    const relatives = this.#relatives.get(id);
    if (relatives) relatives.push(pid);
    else this.#relatives.set(id, [pid]);
  }
}
