import { readdir, stat, statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import * as z from 'zod';
import { ifMissing } from '../../support/errors.js';

const TMPFS = 0x01021994;
const USUAL_MOUNT_POINTS = /^\/(mnt|media|run\/media|Volumes|net)\//;

/** The file system that a folder is on. Its time tells apart two drives that take turns at one mount point. */
export const driveSchema = z.lazy(() => z.object({ mountPoint: z.string(), createdMs: z.number() }));
export type Drive = z.infer<typeof driveSchema>;

export async function driveOf(folder: string): Promise<Drive> {
  const { dev } = await stat(folder);
  let mountPoint = folder;
  while (mountPoint !== '/' && (await stat(dirname(mountPoint))).dev === dev) mountPoint = dirname(mountPoint);
  // A file system in memory is made anew at each boot, and what it held never comes back.
  const isInMemory = (await statfs(mountPoint)).type === TMPFS;
  return { mountPoint, createdMs: isInMemory ? 0 : Math.floor((await stat(mountPoint)).birthtimeMs) };
}

/** A missing workspace is gone only if the drive that held it is here. Otherwise it may come back. */
export async function findWorkspace(path: string, drive?: Drive): Promise<'present' | 'gone' | 'unreachable'> {
  try {
    const nearest = await nearestExisting(path);
    if (nearest === path) return 'present';
    if (!drive) return (await looksDeleted(path, nearest)) ? 'gone' : 'unreachable';
    const { mountPoint, createdMs } = await driveOf(nearest);
    return mountPoint === drive.mountPoint && createdMs === drive.createdMs ? 'gone' : 'unreachable';
  } catch {
    return 'unreachable';
  }
}

/** A drive that is not mounted leaves an empty folder, or none. */
async function looksDeleted(path: string, nearest: string): Promise<boolean> {
  const isInPlace = nearest === dirname(path) && nearest !== '/' && !USUAL_MOUNT_POINTS.test(path);
  return isInPlace && (await readdir(nearest)).length > 0;
}

async function nearestExisting(path: string): Promise<string> {
  return path === dirname(path) || (await stat(path).catch(ifMissing)) ? path : nearestExisting(dirname(path));
}
