import { setImmediate } from 'node:timers/promises';
import { ignore } from '../support/cleanup.js';
import { ProcReader } from './proc-reader.js';
import type { ProcessReader, ProcessTable } from './process-table.js';
import { PsReader } from './ps-reader.js';

let reader: ProcessReader | undefined;
let next: Promise<ProcessTable> | undefined;
let previous: Promise<void> | undefined;

/** Lists the processes, in a scan that starts after this call. Callers at about the same time share one; scans never overlap. */
export function scan(): Promise<ProcessTable> {
  if (!next) {
    next = scanAfter(previous);
    previous = next.then(ignore, ignore);
  }
  return next;
}

async function scanAfter(earlier: Promise<void> | undefined): Promise<ProcessTable> {
  await earlier;
  await setImmediate();
  next = undefined;
  return processReader().list();
}

/** The first call settles which reader is used, because start times from two readers cannot be compared. */
export function processReader(platform: string = process.platform): ProcessReader {
  reader ??= platform === 'linux' ? new ProcReader() : new PsReader();
  return reader;
}
