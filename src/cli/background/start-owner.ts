import { fork } from 'node:child_process';
import { ignore } from '../../support/cleanup.js';
import { onAbort } from '../../support/deadline.js';
import { CommandError, EXIT } from '../failures.js';
import { stopSignal } from '../interrupts.js';
import { claimNamedSession } from '../named-sessions.js';
import type { SessionFlags } from '../session-flags.js';
import { screen } from '../view/screen.js';
import type { Format } from '../view/turn-view.js';
import type { Asides } from './asides.js';
import { fromSentError, type ToStarter } from './messages.js';
import type { OwnerOrder } from './owner.js';

/**
 * Starts the session's owner, and resolves once it listens. The name's lock is held until the owner has it too, so
 * of many commands that start one name at once, the others find that owner.
 */
export async function startOwner(name: string, flags: SessionFlags, format: Format, asides: Asides): Promise<void> {
  await using _named = await claimNamedSession(name, flags);
  using _status = screen.working('Starting the agent');
  const owner = fork(process.argv[1] ?? '', ['session-owner'], {
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    serialization: 'advanced',
  });
  const unsubscribe = onAbort(stopSignal, () => owner.kill('SIGTERM'));
  let failure: Error | undefined;
  try {
    await new Promise<void>((resolve, reject) => {
      owner.on('message', (message: ToStarter) => {
        if (message.type === 'ready') resolve();
        else if (message.type === 'failed')
          failure = Object.assign(fromSentError(message.error), { stderr: asides.agentStderr });
        else asides.show(message);
      });
      owner.once('error', reject).once('close', (code, signal) => {
        const message = `The background session ended as it started (${signal ?? `exit code ${code}`}). Nothing was sent.`;
        reject(stopSignal.reason ?? failure ?? new CommandError('owner_lost', message, EXIT.failed));
      });
      owner.send({ flags, format, starterPid: process.pid } satisfies OwnerOrder, ignore);
    });
  } finally {
    unsubscribe();
    if (owner.connected) owner.disconnect();
    owner.unref();
  }
}
