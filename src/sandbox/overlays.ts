// Two mounts of one overlay do not see each other's changes. So a copy's overlays are mounted once, in a namespace of
// their own, and the sandboxes of the agent, its delegates and the caller's commands all start from within it.
import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ignore } from '../support/cleanup.js';
import { quote } from '../support/text.js';
import { findBubblewrap, PROBE_TIMEOUT_MS } from './bubblewrap.js';
import { unavailable } from './errors.js';
import { look, tracePath } from './files/trace-path.js';
import type { ShownCopy } from './options.js';
import { findTrustedProgram } from './trusted-programs.js';

const REMEDY = 'This copy needs overlays, and so bubblewrap 0.11 and nsenter. Install them, or start a new session.';

export interface MountedOverlays {
  /** The start of a command line that runs a program where the overlays are mounted. */
  readonly enter: readonly string[];
  /** The inode of each overlay's top folder, by its place in the copy. */
  readonly inodes: ReadonlyMap<string, bigint>;
  release(): void;
}

const inUse = new Map<string, { readonly mounting: Promise<MountedOverlays>; users: number }>();

/** Mounts the overlays, unless this process already has. They last until each user has released them. */
export async function holdOverlays(copy: ShownCopy, untrusted: readonly string[]): Promise<MountedOverlays> {
  const shared = inUse.get(copy.path) ?? { mounting: mountOverlays(copy, untrusted), users: 0 };
  inUse.set(copy.path, shared);
  shared.users++;
  const mounted = await shared.mounting.catch((error: unknown) => {
    inUse.delete(copy.path);
    throw error;
  });
  let isHeld = true;
  function release(): void {
    if (isHeld && --shared.users === 0) {
      inUse.delete(copy.path);
      mounted.release();
    }
    isHeld = false;
  }
  return { ...mounted, release };
}

async function mountOverlays(copy: ShownCopy, untrusted: readonly string[]): Promise<MountedOverlays> {
  const bwrap = await findBubblewrap(untrusted);
  const nsenter = await findTrustedProgram('nsenter', untrusted);
  if (!nsenter) throw unavailable('nsenter is not on PATH', REMEDY);
  const overlays = copy.overlays.filter(({ path }) => makeMountPoint(join(copy.path, path)));
  const flags = overlays.flatMap(({ path, upper, work }) => {
    const [original, point] = [join(copy.project, path), join(copy.path, path)];
    // If the user has deleted theirs, what the agent added is still shown.
    return ['--overlay-src', isRealFolder(original) ? original : point, '--overlay', upper, work, point];
  });
  const args = ['--unshare-user', '--dev-bind', '/', '/', ...flags, '--', '/bin/sh', '-c', 'echo $$; read -r _'];
  const child = spawn(bwrap, args, { cwd: '/', env: {}, timeout: PROBE_TIMEOUT_MS, detached: true });
  child.on('error', ignore).stdin.on('error', ignore);
  const closed = new Promise((resolve) => child.once('close', resolve));
  const complaint = text(child.stderr).catch(() => '');
  try {
    const pid = await new Promise<number>((resolve) => {
      child.stdout.once('data', (line) => resolve(Number(String(line)))).once('close', () => resolve(0));
    });
    if (!pid) throw unavailable(`an overlay could not be mounted (${quote((await complaint).trim(), 500)})`, REMEDY);
    const points = overlays.map(({ path }) => join(copy.path, path));
    const inodeOf = (point: string): bigint => statSync(`/proc/${pid}/root${point}`, { bigint: true }).ino;
    const inodes = new Map(points.map((point) => [point, inodeOf(point)]));
    // An open descriptor keeps a namespace alive, so no process has to stay, and none is left if the host is killed.
    const descriptors = ['user', 'mnt'].map((kind) => openSync(`/proc/${pid}/ns/${kind}`, 'r'));
    const [user, mount] = descriptors.map((descriptor) => `/proc/${process.pid}/fd/${descriptor}`);
    return {
      enter: [nsenter, `--user=${user}`, `--mount=${mount}`, '--preserve-credentials', '--'],
      inodes,
      release() {
        for (const descriptor of descriptors) closeSync(descriptor);
      },
    };
  } finally {
    child.stdin.end();
    await closed;
  }
}

/** False if the agent has moved the folder above it, or put a link in the way. */
function makeMountPoint(point: string): boolean {
  if (isRealFolder(dirname(point)) && !look(point)) mkdirSync(point);
  return isRealFolder(point);
}

function isRealFolder(path: string): boolean {
  const trace = tracePath(path);
  return trace?.real === path && trace.stats.isDirectory();
}
