// A program, never imported. The kernel closes its stdin however the host dies, and it then ends the host's trees.
import { rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { ignore } from '../support/cleanup.js';
import { endFamily, ORPHAN_TERM_MS } from './end-family.js';
import { Family } from './family.js';
import type { Guarded, GuardianMessage } from './guardian-link.js';
import { processReader } from './scanner.js';

const ENDING = { graceMs: 250, termMs: ORPHAN_TERM_MS, killMs: 2000 };

// A signal sent to every Node process at once must not take the guardian along with its host.
for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, ignore);
processReader(process.argv[2]);

const left = await readUntilHostIsGone();
const families = left.filter((guarded) => 'family' in guarded);
const folders = left.filter((guarded) => 'folder' in guarded);
await Promise.allSettled(families.map(({ family }) => endFamily(new Family(family), ENDING)));
// Folders go last: an agent that is still running must not lose the rules that it was given.
await Promise.allSettled(folders.map(({ folder }) => rm(folder, { recursive: true, force: true })));

async function readUntilHostIsGone(): Promise<Guarded[]> {
  const latest = new Map<number, Guarded>();
  try {
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, guarded }: GuardianMessage = JSON.parse(line);
      if (guarded) latest.set(id, guarded);
      else latest.delete(id);
    }
  } catch {
    // The host died in mid-line. What came before still holds.
  }
  return [...latest.values()];
}
