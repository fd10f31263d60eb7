import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import type { AgentLog } from './agent-log.js';
import type { CommandSession } from './command-session.js';
import { parseDuration } from './flag-values.js';
import { stopSignal } from './interrupts.js';
import { findFile, SessionIsOwned } from './named-sessions.js';
import { findOwner } from './session-files.js';
import type { SessionFlags } from './session-flags.js';
import { askApproval } from './view/approval-dialog.js';
import type { Format } from './view/turn-view.js';
import { type SessionExtras, withSession } from './with-session.js';

const RETRY_MS = 20;

export function addBackgroundFlags(command: Command, description: string): Command {
  const idle = new Option(
    '--idle-timeout <duration>',
    'end a background session that is idle this long (default: 30m)',
  );
  return command.option('--background', description).addOption(idle.argParser(parseDuration));
}

/** As `withSession`, but a session that is in the background, or is to be, is used through its owner. */
export async function reachSession(
  flags: SessionFlags,
  log: AgentLog,
  format: Format,
  use: (session: CommandSession, beforePrompt: () => Promise<void>) => Promise<void>,
  { isChat = false, ...extras }: SessionExtras & { readonly isChat?: boolean } = {},
): Promise<void> {
  const name = flags.session;
  if (name === undefined) return withSession(flags, log, format, use, extras);
  const approve = flags.background && !isChat ? undefined : (extras.approve ?? askApproval);
  // An owner can come or go at any moment. Nothing has been sent when this goes round again.
  for (; ; await sleep(RETRY_MS)) {
    stopSignal.throwIfAborted();
    const file = await findFile(name, flags);
    try {
      if (!flags.background && !findOwner(file)) return await withSession(flags, log, format, use, extras);
      const { attach } = await import('./background/attach.js');
      const attachment = { name, file, flags, log, format, approve, showsAll: isChat };
      if (await attach(attachment, (session) => use(session, async () => {}))) return;
    } catch (error) {
      if (!(error instanceof SessionIsOwned)) throw error;
    }
  }
}
