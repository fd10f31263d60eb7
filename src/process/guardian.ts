// A program, never imported. The kernel closes its stdin however the host dies, and it then ends the host's trees.
import { createInterface } from 'node:readline';
import { ignore } from '../support/cleanup.js';
import { endFamily, ORPHAN_TERM_MS } from './end-family.js';
import { Family, type FamilyRecord } from './family.js';
import type { GuardianMessage } from './guardian-link.js';
import { processReader } from './scanner.js';

const ENDING = { graceMs: 250, termMs: ORPHAN_TERM_MS, killMs: 2000 };

// A signal sent to every Node process at once must not take the guardian along with its host.
for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, ignore);
processReader(process.argv[2]);

const records = await readUntilHostIsGone();
await Promise.allSettled(records.map((record) => endFamily(new Family(record), ENDING)));

async function readUntilHostIsGone(): Promise<FamilyRecord[]> {
  const latest = new Map<number, FamilyRecord>();
  try {
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, record }: GuardianMessage = JSON.parse(line);
      if (record) latest.set(id, record);
      else latest.delete(id);
    }
  } catch {
    // The host died in mid-line. What came before still holds.
  }
  return [...latest.values()];
}
