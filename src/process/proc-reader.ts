import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { codeOf } from '../support/errors.js';
import { type ProcessInfo, type ProcessReader, ProcessTable } from './process-table.js';

const READS_PER_TURN = 200;
/** How long a listing is cached. After that, a PID in it may have been reused by another process. */
const LISTING_LIFE_MS = 3000;
/** The errors for a process that has exited, or that is another user's and hidden by `hidepid`. */
const NOT_VISIBLE: readonly unknown[] = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM'];

/** Reads Linux's /proc. A scan opens only the processes that are new or asked about. */
export class ProcReader implements ProcessReader {
  readonly #buffer = Buffer.alloc(1024);
  #listed = new Map<number, ProcessInfo>();
  #listedAt = 0;

  read(pid: number): ProcessInfo | undefined {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(`/proc/${pid}/stat`, 'r');
      const length = readSync(descriptor, this.#buffer);
      return length > 0 ? parseStat(pid, this.#buffer.toString('latin1', 0, length)) : undefined;
    } catch (error) {
      if (NOT_VISIBLE.includes(codeOf(error))) return undefined;
      throw error;
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }

  async list(): Promise<ProcessTable> {
    if (Math.abs(Date.now() - this.#listedAt) > LISTING_LIFE_MS) this.#listed.clear();
    const listed = new Map<number, ProcessInfo>();
    let reads = 0;
    for (const name of readdirSync('/proc')) {
      const pid = Number(name);
      if (Number.isNaN(pid)) continue;
      let info = this.#listed.get(pid);
      if (!info) {
        if (++reads % READS_PER_TURN === 0) await setImmediate();
        info = this.read(pid);
      }
      if (info) listed.set(pid, info);
    }
    this.#listed = listed;
    this.#listedAt = Date.now();

    const current = new Map<number, ProcessInfo | undefined>();
    return new ProcessTable(listed, (pid) => {
      if (!current.has(pid)) current.set(pid, listed.has(pid) ? this.#reread(pid) : undefined);
      return current.get(pid);
    });
  }

  variableNames(pid: number): string[] {
    return readList(`/proc/${pid}/environ`).map((entry) => entry.split('=', 1)[0] ?? '');
  }

  commandLine(pid: number): string {
    return readList(`/proc/${pid}/cmdline`).join(' ');
  }

  #reread(pid: number): ProcessInfo | undefined {
    const info = this.read(pid);
    if (info) this.#listed.set(pid, info);
    return info;
  }
}

function readList(path: string): string[] {
  try {
    return readFileSync(path, 'utf8').split('\0').filter(Boolean);
  } catch (error) {
    if (NOT_VISIBLE.includes(codeOf(error))) return [];
    throw error;
  }
}

function parseStat(pid: number, stat: string): ProcessInfo {
  // The name before these fields may itself hold spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20);
  const [state, parent, group] = fields;
  const threads = Number(fields[17]);
  // A process whose first thread has ended shows as a zombie while its other threads run.
  const zombie = (state === 'Z' || state === 'X') && threads <= 1;
  return { pid, parent: Number(parent), group: Number(group), started: fields[19] ?? '', zombie };
}
