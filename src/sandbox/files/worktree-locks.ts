import { closeSync, constants, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ignore } from '../../support/cleanup.js';
import { withPinnedPath } from '../../support/pinned-folder.js';
import { look } from './trace-path.js';

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_TRUNC, O_WRONLY } = constants;
const MAX_LOCK_BYTES = 2 ** 16;
const HOLDER = /^Kept from pruning while acp-host sandbox \w+ of process (\d+) is open\.$/;

/** Locks worktrees as `git worktree lock` does. Each sandbox has a line in the lock's reason, and the last removes it. */
export class WorktreeLocks {
  readonly #line =
    `Kept from pruning while acp-host sandbox ${crypto.randomUUID().slice(0, 8)} of process ${process.pid} is open.`;
  readonly #taken = new Set<string>();

  /** It is taken only once, so the user can still unlock the worktree. */
  async take(record: string): Promise<void> {
    if (this.#taken.has(record)) return;
    await withLock(record, (path) => {
      withFile(path, O_WRONLY | O_CREAT | O_APPEND, (file) => writeFileSync(file, `${this.#line}\n`));
      this.#taken.add(record);
    });
  }

  /** Also drops the lines of hosts that were killed. */
  async release(record: string): Promise<void> {
    if (!look(join(record, 'locked'))) return;
    await withLock(record, (path, lines) => {
      const kept = lines.filter((line) => line !== this.#line && look(`/proc/${HOLDER.exec(line)?.[1]}`));
      if (kept.length === 0) rmSync(path);
      else withFile(path, O_WRONLY | O_TRUNC, (file) => writeFileSync(file, `${kept.join('\n')}\n`));
    });
  }

  async releaseAll(): Promise<void> {
    for (const record of this.#taken) await this.release(record);
  }
}

/** Leaves a lock of the user's, or of git's, alone. The agent can write this folder, so no link is followed. */
function withLock(record: string, change: (path: string, lines: string[]) => void): Promise<void> {
  return withPinnedPath(join(record, 'locked'), { createFolders: false }, async (path) => {
    const stats = look(path);
    if (!stats) return change(path, []);
    if (!stats.isFile() || stats.size > MAX_LOCK_BYTES) return;
    const lines = withFile(path, O_RDONLY, (file) => readFileSync(file, 'utf8').trim().split('\n'));
    if (lines.every((line) => HOLDER.test(line))) change(path, lines);
  }).catch(ignore);
}

function withFile<Result>(path: string, flags: number, use: (file: number) => Result): Result {
  const file = openSync(path, flags | O_NOFOLLOW | O_NONBLOCK);
  try {
    return use(file);
  } finally {
    closeSync(file);
  }
}
