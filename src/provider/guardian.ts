// The program that cleans up after a dead host. However the host dies, the kernel closes this program's stdin.
// It is never imported: the build turns it into the string in guardian-source.js.
import { rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { endFamily, ORPHAN_TERM_MS } from '../process/end-family.js';
import { Family } from '../process/family.js';
import type { Guarded, GuardianMessage } from '../process/guardian-link.js';
import { processReader } from '../process/scanner.js';
import { endUse, type SignInUse } from '../sandbox/home/shared-sign-in.js';
import { ignore } from '../support/cleanup.js';

const ENDING = { graceMs: 250, termMs: ORPHAN_TERM_MS, killMs: 2000 };

// A signal sent to every Node process at once must not take the guardian along with its host.
for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, ignore);
// Use the host's reader, so that the start times which it sends can be compared with ours.
processReader(process.argv[2]);

const left = await readUntilHostIsGone();
const families = left.filter((guarded) => 'family' in guarded);
const folders = left.filter((guarded) => 'folder' in guarded);
await Promise.allSettled(families.map(({ family }) => endFamily(new Family(family), ENDING)));
const signIns = left.filter((guarded) => 'signIns' in guarded);
await Promise.allSettled(signIns.map((guarded) => endUse(guarded.signIns as SignInUse, ignore)));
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
    // The host died while it wrote a line. The complete lines before it are still valid.
  }
  return [...latest.values()];
}
