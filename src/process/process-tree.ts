import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { ignore, retryableCleanup } from '../support/cleanup.js';
import { CodedError, type ExitStatus, messageOf } from '../support/errors.js';
import { createPacer } from '../support/pacer.js';
import { ChildStreams } from './child-streams.js';
import { endFamily, ORPHAN_TERM_MS } from './end-family.js';
import { exactEnvironment } from './environment.js';
import { Family } from './family.js';
import type { EndedByMark } from './marked-processes.js';
import { createMarkName } from './marks.js';
import { supervise } from './supervisor.js';

const DEFAULT_GRACE_MS = 500;
/** With `descendants: 'leave'`, a survivor may hold the pipes open. This is how long we read before closing them. */
const LAST_OUTPUT_MS = 100;

/** A spawn blocks the event loop for milliseconds. */
const awaitTurnToSpawn = createPacer();

export interface ProcessTreeOptions {
  executable: string;
  args: readonly string[];
  cwd: string;
  /** The whole environment. Nothing is inherited. */
  env: Readonly<Record<string, string>>;
  /** The longest wait in each phase of `stop()`. */
  shutdownTimeoutMs: number;
  /** What becomes of descendants outside the leader's process group. */
  descendants: 'end' | 'leave';
  /** Adds a random variable to `env`, and also ends whatever carries it. */
  mark?: boolean;
  onEndedByMark?: (diagnostic: EndedByMark) => void;
  /** The wait between closing stdin and SIGTERM. Default: 500, or `shutdownTimeoutMs` if that is less. */
  graceMs?: number;
}

export interface ProcessTree {
  readonly pid: number;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** The leader's exit. Never rejects. Output may still be unread. */
  readonly exited: Promise<ExitStatus>;
  /** Ends the tree and drains its output. Rejects with `process_cleanup_failed`, and may then be called again. */
  stop(): Promise<void>;
}

/** Starts a program in a process group of its own. Rejects with the system error if it cannot start. */
export async function spawnProcessTree(options: ProcessTreeOptions): Promise<ProcessTree> {
  const { executable, args, cwd } = options;
  await awaitTurnToSpawn();
  const markName = options.mark ? createMarkName() : undefined;
  const env = markName ? { ...options.env, [markName]: '1' } : options.env;
  const child = spawn(executable, args, { cwd, env: exactEnvironment(env), detached: true });
  if (child.pid === undefined) throw (await once(child, 'error'))[0];
  // No await before this: until the event loop turns, the child cannot be reaped, so its PID is surely its own.
  return own(child, child.pid, options, markName);
}

function own(
  child: ChildProcessWithoutNullStreams,
  pid: number,
  options: ProcessTreeOptions,
  markName?: string,
): ProcessTree {
  const { shutdownTimeoutMs, descendants, graceMs = Math.min(DEFAULT_GRACE_MS, shutdownTimeoutMs) } = options;
  const { stdin, stdout, stderr } = child;
  const streams = new ChildStreams(child);
  const family = trackFamily(pid, descendants, streams, markName);
  if (family.marked && options.onEndedByMark) family.marked.onEnded = options.onEndedByMark;
  supervise(family);

  let running = true;
  const exited = new Promise<ExitStatus>((resolve) => {
    child.once('exit', (exitCode, signal) => {
      running = false;
      resolve(signal ? { signal } : { exitCode: exitCode ?? 0 });
    });
  });

  const endProcesses = retryableCleanup(() =>
    endFamily(family, {
      begin: () => stdin.end(),
      graceMs: running ? graceMs : 0,
      termMs: running ? shutdownTimeoutMs : Math.min(shutdownTimeoutMs, ORPHAN_TERM_MS),
      killMs: shutdownTimeoutMs,
      wake: exited,
      certainGroups: () => (running ? [pid] : []),
    }),
  );
  // If this fails, stop() tries again and reports the error.
  exited.then(endProcesses).catch(ignore);

  async function closeStreams(): Promise<void> {
    if (descendants === 'leave' && !(await streams.closeWithin(LAST_OUTPUT_MS))) streams.destroy();
    if (await streams.closeWithin(shutdownTimeoutMs)) return;
    throw new Error('a process that detached before it was seen still holds its stdout or stderr');
  }

  const stop = retryableCleanup(async () => {
    streams.drain();
    try {
      await endProcesses();
      await closeStreams();
    } catch (cause) {
      streams.releaseHost();
      const message = `Could not clean up after process ${pid}: ${messageOf(cause)}. Deal with that, then close again.`;
      throw new CodedError('process_cleanup_failed', message, { cause });
    }
  });

  return { pid, stdin, stdout, stderr, exited, stop };
}

/** Starts to track the new process. If that fails, it is killed, since we could not clean up after it later. */
function trackFamily(pid: number, descendants: 'end' | 'leave', streams: ChildStreams, markName?: string): Family {
  try {
    return Family.ledBy(pid, descendants, markName);
  } catch (error) {
    streams.destroy();
    process.kill(-pid, 'SIGKILL');
    throw error;
  }
}
