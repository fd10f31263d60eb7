import { resolve } from 'node:path';
import { AcpHostError } from '../../conversation/errors.js';
import type { OwnedLease } from '../../provider/connection/lease.js';
import { launchAgent } from '../../provider/launcher.js';
import { findProgram } from '../../support/find-program.js';
import { quote } from '../../support/text.js';
import type { LocalProgram } from '../placements/placement.js';

const SHUTDOWN_TIMEOUT_MS = 2000;

export async function findLocalProgram(
  command: string,
  args: readonly string[],
  env: LocalProgram['env'],
): Promise<LocalProgram> {
  const found = await findProgram(command, env.PATH);
  if (found) return { executable: resolve(found), args, cwd: process.cwd(), env };
  throw new AcpHostError(
    'agent_not_found',
    `${quote(command)}, which is to start the agent, is not on this machine's PATH. Install it.`,
  );
}

/** `graceMs` is how long it has, once its input is closed, to end the agent and then itself. */
export async function startProgram(program: LocalProgram, graceMs: number): Promise<OwnedLease> {
  const launch = { ...program, graceMs, shutdownTimeoutMs: SHUTDOWN_TIMEOUT_MS, descendants: 'end' } as const;
  return launchAgent(launch);
}
