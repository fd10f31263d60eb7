import { isMarkName } from './marks.js';
import type { ProcessInfo, ProcessTable } from './process-table.js';
import { processReader } from './scanner.js';

interface Reading {
  readonly started: string;
  readonly marks: readonly string[];
  /** An environment also looks empty while its process is in the middle of `exec`, so it gets a second reading. */
  readonly doubtful: boolean;
}

/** Finds processes by their mark. All sessions share it, so each environment is read once however many close. */
export class MarkIndex {
  readonly #readings = new Map<number, Reading>();
  #table: ProcessTable | undefined;
  #carriers = new Map<string, ProcessInfo[]>();
  /** The processes of the current table that started at or after this time are in `#carriers`. */
  #indexedSince = Number.POSITIVE_INFINITY;

  /** A process that started before `since` cannot have inherited the mark, so its environment is not read. */
  find(table: ProcessTable, name: string, since: number): ProcessInfo[] {
    if (table !== this.#table) this.#startOn(table);
    if (since < this.#indexedSince) this.#extendTo(table, since);
    return (this.#carriers.get(name) ?? []).filter(({ started }) => Number(started) >= since);
  }

  #startOn(table: ProcessTable): void {
    this.#table = table;
    this.#carriers = new Map();
    this.#indexedSince = Number.POSITIVE_INFINITY;
    for (const pid of this.#readings.keys()) {
      if (!table.lists(pid)) this.#readings.delete(pid);
    }
  }

  #extendTo(table: ProcessTable, since: number): void {
    for (const info of table.listed()) {
      const started = Number(info.started);
      if (started < since || started >= this.#indexedSince) continue;
      for (const name of this.#marksOf(info)) {
        const carriers = this.#carriers.get(name);
        if (carriers) carriers.push(info);
        else this.#carriers.set(name, [info]);
      }
    }
    this.#indexedSince = since;
  }

  #marksOf({ pid, started }: ProcessInfo): readonly string[] {
    const earlier = this.#readings.get(pid);
    const readBefore = earlier?.started === started;
    if (readBefore && !earlier.doubtful) return earlier.marks;
    const names = processReader().variableNames?.(pid) ?? [];
    const marks = names.filter(isMarkName);
    this.#readings.set(pid, { started, marks, doubtful: names.length === 0 && !readBefore });
    return marks;
  }
}
