import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import * as z from 'zod';
import { sha256 } from '../support/digest.js';
import { processReader } from './scanner.js';

/** Identifies a process, even if its PID is reused later or on another machine. */
export const ownerSchema = z.object({ pid: z.int().positive(), started: z.string(), machine: z.string() });
export type Owner = z.output<typeof ownerSchema>;

export function thisProcess(): Owner {
  return { pid: process.pid, started: startOf(process.pid) ?? '', machine: thisMachine() };
}

export function stateOf({ pid, started, machine }: Owner): 'alive' | 'dead' | 'unknown' {
  if (machine !== thisMachine()) return 'unknown';
  return startOf(pid) === started ? 'alive' : 'dead';
}

function startOf(pid: number): string | undefined {
  const info = processReader().read(pid);
  return info && !info.zombie ? shortHash(info.started) : undefined;
}

/** Containers can share a store and a host name, and still have PIDs of their own. */
function thisMachine(): string {
  return shortHash(hostname() + (process.platform === 'linux' ? readlinkSync('/proc/self/ns/pid') : ''));
}

function shortHash(text: string): string {
  return sha256(text).slice(0, 8);
}
