// Not the global setTimeout: a scan left on a test's fake timer would never run, and would block all later ones.
import { setTimeout } from 'node:timers';
import { ignore } from '../support/cleanup.js';
import type { Family } from './family.js';
import { type Guarded, GuardianLink } from './guardian-link.js';
import { scan } from './scanner.js';

const SCAN_INTERVAL_MS = 1000;

const families = new Set<Family>();
let guardian: GuardianLink | undefined;
let timer: NodeJS.Timeout | undefined;
let lastId = 0;

/** Keeps a family up to date, and the guardian informed of it, until it is gone. Never keeps the host alive. */
export function supervise(family: Family): void {
  const id = ++lastId;
  family.onChange = () => {
    report(id, family.gone ? undefined : { family: family.toJSON() });
    if (family.gone) families.delete(family);
  };
  families.add(family);
  family.onChange();
  scheduleScan();
}

/** Has the guardian clean something up if the host dies. Returns the function that calls this off. */
export function guard(guarded: Guarded): () => void {
  const id = ++lastId;
  report(id, guarded);
  return () => report(id, undefined);
}

function report(id: number, guarded: Guarded | undefined): void {
  guardian ??= new GuardianLink();
  guardian.report(id, guarded);
}

function scheduleScan(): void {
  if (timer || families.size === 0) return;
  timer = setTimeout(async () => {
    // A scan that fails, say for want of file descriptors, changes nothing, and the next one catches up.
    await updateAll().catch(ignore);
    timer = undefined;
    scheduleScan();
  }, SCAN_INTERVAL_MS).unref();
}

async function updateAll(): Promise<void> {
  // A family that starts during the scan may be missing from the table, and would wrongly count as ended.
  const present = [...families];
  if (present.length === 0) return;
  const table = await scan();
  for (const family of present) {
    if (!family.looksUnchanged(table)) family.update(table);
  }
}
