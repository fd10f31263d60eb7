import { execFile, execFileSync } from 'node:child_process';
import { promisify } from 'node:util';
import { type ProcessInfo, type ProcessReader, ProcessTable } from './process-table.js';

const PS = '/bin/ps';
const COLUMNS = ['-o', 'pid=', '-o', 'ppid=', '-o', 'pgid=', '-o', 'stat=', '-o', 'lstart='];
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\S.*?) *$/gm;

/** Reads the output of `ps`, on macOS and other systems without Linux's /proc. */
export class PsReader implements ProcessReader {
  read(pid: number): ProcessInfo | undefined {
    // `ps` fails if it selects nothing, so the caller is selected too.
    return parseRows(execFileSync(PS, ['-p', `${pid},${process.pid}`, ...COLUMNS], psOptions())).get(pid);
  }

  async list(): Promise<ProcessTable> {
    const { stdout } = await promisify(execFile)(PS, ['-A', ...COLUMNS], psOptions());
    const rows = parseRows(stdout);
    return new ProcessTable(rows, (pid) => rows.get(pid));
  }
}

function psOptions() {
  // Start times are compared as text, so their language and time zone must not vary.
  const env = { LC_ALL: 'C', TZ: 'UTC' };
  return { env, cwd: '/', encoding: 'latin1', timeout: 5000, maxBuffer: 2 ** 26 } as const;
}

function parseRows(output: string): Map<number, ProcessInfo> {
  const rows = new Map<number, ProcessInfo>();
  for (const [, id, parent, group, state = '', started = ''] of output.matchAll(ROW)) {
    const pid = Number(id);
    rows.set(pid, { pid, parent: Number(parent), group: Number(group), started, zombie: state.startsWith('Z') });
  }
  if (!rows.has(process.pid)) throw new Error(`${PS} did not list the running processes`);
  return rows;
}
