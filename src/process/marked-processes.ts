import { ignore } from '../support/cleanup.js';
import { MarkIndex } from './mark-index.js';
import type { ProcessTable } from './process-table.js';
import { processReader } from './scanner.js';

/** A listing is not atomic: a process can fork and exit during it. So one scan that finds nothing is not enough. */
const EMPTY_SCANS_NEEDED = 2;
const MAX_COMMAND_LENGTH = 200;

const index = new MarkIndex();

export interface Mark {
  readonly name: string;
  /** The start time of the first process that had it. */
  readonly since: string;
}

/** The diagnostic for a process that only its mark, or that of an ancestor, tied to the session. */
export interface EndedByMark {
  readonly kind: 'ended_by_mark';
  readonly pid: number;
  /** The PID and the start of the command line. */
  readonly text: string;
}

/**
 * The processes that carry a family's mark but were never seen to descend from it, and their children.
 * Their groups may hold strangers, so each is signalled by itself.
 */
export class MarkedProcesses {
  readonly mark: Mark;
  onEnded: (diagnostic: EndedByMark) => void = ignore;
  /** PID and start time. */
  #found = new Map<number, string>();
  readonly #signalled = new Set<string>();
  #emptyScans = 0;

  constructor(mark: Mark) {
    this.mark = mark;
  }

  get gone(): boolean {
    return this.#emptyScans >= EMPTY_SCANS_NEEDED;
  }

  get pids(): number[] {
    return [...this.#found.keys()];
  }

  /** `tracked` are the family's members, which are signalled through their groups. */
  update(table: ProcessTable, tracked: ReadonlyMap<number, string>): void {
    const candidates = new Map(this.#found);
    for (const { pid, started } of index.find(table, this.mark.name, Number(this.mark.since))) {
      candidates.set(pid, started);
    }

    const found = new Map<number, string>();
    // Iterating a map also visits what is added on the way.
    for (const [pid, started] of candidates) {
      const current = table.get(pid);
      if (current?.started !== started || current.zombie || tracked.has(pid)) continue;
      found.set(pid, started);
      for (const child of table.childrenOf(pid)) candidates.set(child.pid, child.started);
    }
    this.#found = found;
    this.#emptyScans = found.size + tracked.size === 0 ? this.#emptyScans + 1 : 0;
  }

  signal(signal: NodeJS.Signals): void {
    for (const [pid, started] of this.#found) {
      try {
        this.#signalOne(pid, started, signal);
      } catch {
        // It has just exited, or cannot be checked or signalled. If it stays, the cleanup fails and names it.
      }
    }
  }

  #signalOne(pid: number, started: string, signal: NodeJS.Signals): void {
    const identity = `${pid} ${started}`;
    const isFirst = !this.#signalled.has(identity);
    // Many programs take a second SIGTERM as an order to skip their own cleanup.
    if (!isFirst && signal !== 'SIGKILL') return;

    const reader = processReader();
    const command = isFirst ? reader.commandLine?.(pid).slice(0, MAX_COMMAND_LENGTH) : undefined;
    // The PID may have gone to another process since the scan.
    if (reader.read(pid)?.started !== started) return;
    process.kill(pid, signal);
    this.#signalled.add(identity);
    if (isFirst) this.onEnded({ kind: 'ended_by_mark', pid, text: `${pid} ${command}` });
  }
}
