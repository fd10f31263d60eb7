import { setTimeout as sleep } from 'node:timers/promises';
import { quote } from '../support/text.js';
import type { CommandSession } from './command-session.js';
import { usageError } from './failures.js';
import { stopSignal } from './interrupts.js';

/** A path such as `/etc/hosts` is no command. */
export const COMMAND = /^(\/[\p{L}\p{N}_$][^\s/]*)(?:\s+(.*))?$/su;
const POLL_MS = 25;

/**
 * The text to send for a typed line. It throws for a `/name` that the agent's list lacks, which would reach the model
 * as a paid prompt. Agents send that list soon after the opening, so a first prompt gives it `waitMs` to arrive.
 */
export async function promptFor(
  line: string,
  session: Pick<CommandSession, 'listCommands'>,
  { waitMs = 0, listedBy }: { readonly waitMs?: number; readonly listedBy: string },
): Promise<string> {
  if (line.startsWith('//') && COMMAND.test(line.slice(1))) return line.slice(1);
  const name = COMMAND.exec(line)?.[1];
  if (name === undefined) return line;
  const deadline = performance.now() + waitMs;
  let offered = await session.listCommands();
  while (offered.length === 0 && performance.now() < deadline && !stopSignal.aborted) {
    await sleep(POLL_MS);
    offered = await session.listCommands();
  }
  if (offered.length === 0 || offered.some((command) => `/${command.name}` === name)) return line;
  throw usageError(
    `There is no command ${quote(name)}, so nothing was sent. ${listedBy} lists them. To send it anyway, begin with //.`,
  );
}
