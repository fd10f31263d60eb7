import { ignore } from '../support/cleanup.js';
import { messageOf } from '../support/errors.js';
import { type Family, signalGroup } from './family.js';
import { scan } from './scanner.js';

/** How long SIGTERM is given once the leader or the host has died, so that all is gone within five seconds. */
export const ORPHAN_TERM_MS = 2000;
const POLL_MS = 25;

export interface Ending {
  /** Asks the leader to exit. Runs after the first scan, while descendants can still be traced to it. */
  readonly begin?: () => void;
  readonly graceMs: number;
  readonly termMs: number;
  readonly killMs: number;
  /** When this resolves, the next scan runs at once instead of waiting for its timer. */
  readonly wake?: Promise<unknown>;
  /** The groups that are surely ours even when processes cannot be listed. */
  readonly certainGroups?: () => number[];
}

/** Waits `graceMs`, then sends SIGTERM, then SIGKILL. Returns as soon as the family is gone, or throws. */
export async function endFamily(family: Family, ending: Ending): Promise<void> {
  let interrupt = ignore;
  let scanFailure: string | undefined;
  void ending.wake?.then(() => interrupt());

  async function refresh(): Promise<void> {
    try {
      const table = await scan();
      family.update(table);
      family.updateMarked(table);
      scanFailure = undefined;
    } catch (error) {
      scanFailure = messageOf(error);
    }
  }

  function pause(): Promise<void> {
    return new Promise((resolve) => {
      // Aligned to the clock, so that trees which end together poll at the same moment and share one scan.
      const timer = setTimeout(resolve, POLL_MS - (Date.now() % POLL_MS));
      interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  async function phase(ms: number, signal?: NodeJS.Signals): Promise<void> {
    const deadline = performance.now() + ms;
    const signalled = new Set<number>();
    while (!family.gone) {
      // If the scan failed, a remembered group ID may have been reused by an unrelated process.
      const groups = scanFailure === undefined ? family.groupIds : (ending.certainGroups?.() ?? []);
      if (signal) {
        signalGroups(groups, signal, signalled);
        family.marked?.signal(signal);
      }
      await pause();
      await refresh();
      if (performance.now() >= deadline) break;
    }
  }

  if (!family.gone) await refresh();
  ending.begin?.();
  if (ending.graceMs > 0) await phase(ending.graceMs);
  await phase(ending.termMs, 'SIGTERM');
  await phase(ending.killMs, 'SIGKILL');
  // A group of zombies takes two scans to count as gone, and so does a mark.
  if (!family.gone) await refresh();
  if (family.gone) return;
  if (scanFailure !== undefined) throw new Error(`processes could not be listed (${scanFailure})`);
  const survivors = [...family.pids, ...(family.marked?.pids ?? [])];
  throw new Error(`SIGKILL did not end PID ${survivors.slice(0, 10).join(', ')} within ${ending.killMs} ms`);
}

function signalGroups(groups: number[], signal: NodeJS.Signals, signalled: Set<number>): void {
  for (const id of groups) {
    // Many programs take a second SIGTERM as an order to skip their own cleanup.
    if (signal === 'SIGKILL' || !signalled.has(id)) signalGroup(id, signal);
    signalled.add(id);
  }
}
