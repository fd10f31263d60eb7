import type { Command } from 'commander';
import { AgentLog } from '../agent-log.js';
import { assertBackgroundFlags } from '../background/settings.js';
import { usageError } from '../failures.js';
import { stopReason, stopSignal } from '../interrupts.js';
import { addBackgroundFlags } from '../reach-session.js';
import { addSessionFlags, type SessionFlags } from '../session-flags.js';
import { verificationOf } from '../verify-flags.js';
import { canAsk } from '../view/dialog.js';

export function addChatCommand(program: Command): void {
  const command = addSessionFlags(program.command('chat').description('talk with an agent, turn by turn'));
  addBackgroundFlags(command, 'with --session: keep the session running when you leave').action(chat);
}

async function chat(flags: SessionFlags): Promise<void> {
  if (!canAsk()) throw usageError('chat needs a terminal. In a script, use: acp-host run --session NAME');
  verificationOf(flags);
  assertBackgroundFlags(flags);
  const log = new AgentLog(flags);
  try {
    // `--help` loads every command, and should not pay for the chat's packages.
    const { converse } = await import('../chat/conversation.js');
    await converse(flags, log);
    const reason = stopReason();
    if (reason?.code === 'interrupted' || reason?.code === 'detached') process.exitCode = reason.exitCode;
    else stopSignal.throwIfAborted();
  } catch (error) {
    process.exitCode = log.explain(error).exitCode;
  }
}
