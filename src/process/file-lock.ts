import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { untilAborted } from '../support/deadline.js';
import { processReader } from './scanner.js';

const RETRY_MS = 100;

export interface FileLockOptions {
  readonly signal?: AbortSignal;
  /** Called each time the lock is found taken. Throw from it to give up. */
  readonly onBusy?: (ownerPid: number) => void;
  /** A process that holds the lock in order to hand it to this one. Its claim does not count. */
  readonly heirOf?: number;
  /** Gets the file that stands for this process's claim, before it is written. */
  readonly onClaim?: (path: string) => void;
}

/**
 * Waits for a lock that the processes of one machine share, and returns the function that releases it.
 * Each contender adds a claim to `folder` and then looks for others, so if two race, at least one sees the other.
 * Claims of dead processes do not count. A single lock file would have a race when a stale lock is taken over.
 */
export async function acquireFileLock(folder: string, options: FileLockOptions = {}): Promise<() => Promise<void>> {
  const { signal, onBusy, heirOf, onClaim } = options;
  const claim = `${identityOf(process.pid)}.${randomUUID()}`;
  const release = (): Promise<void> => rm(join(folder, claim), { force: true });
  await mkdir(folder, { recursive: true, mode: 0o700 });
  onClaim?.(join(folder, claim));
  for (;;) {
    signal?.throwIfAborted();
    await writeFile(join(folder, claim), '');
    const rival = await findRival(folder, claim, heirOf);
    if (rival === undefined) return release;
    await release();
    onBusy?.(rival);
    await untilAborted(sleep(RETRY_MS * (0.5 + Math.random()), undefined, { signal }), signal);
  }
}

async function findRival(folder: string, ownClaim: string, heirOf?: number): Promise<number | undefined> {
  for (const claim of await readdir(folder)) {
    const pid = Number.parseInt(claim, 10);
    if (claim === ownClaim || pid === heirOf || !(pid > 0)) continue;
    if (claim.startsWith(`${identityOf(pid)}.`)) return pid;
    await rm(join(folder, claim), { force: true });
  }
  return undefined;
}

/** The identities of the living processes that hold the lock, or are trying it just now. It takes no lock itself. */
export function holdersOf(folder: string): string[] {
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((claim) => {
    const pid = Number.parseInt(claim, 10);
    const identity = pid > 0 ? identityOf(pid) : undefined;
    return identity && claim.startsWith(`${identity}.`) ? identity : [];
  });
}

/** PIDs are reused, so the start time is part of the name. */
export function identityOf(pid: number): string | undefined {
  const info = processReader().read(pid);
  return info && !info.zombie ? `${pid}.${info.started.replace(/\W+/g, '-')}` : undefined;
}
