import type { AgentLog } from '../agent-log.js';
import type { CommandSession } from '../command-session.js';
import { wantsCopy } from '../copies/isolate-flags.js';
import { stopSignal } from '../interrupts.js';
import { reachSession } from '../reach-session.js';
import { presetOf, type SessionFlags } from '../session-flags.js';
import { screen } from '../view/screen.js';
import { agentFolderOf } from '../view/workspace-paths.js';
import { Chat } from './chat.js';
import { leaveCopy } from './copy-commands.js';
import { showOpening } from './opening.js';
import { rememberingApprovals } from './session-approvals.js';
import { ChatState } from './state.js';
import { TurnChanges } from './turn-changes.js';

/** Opens the session that the flags describe, and talks until the person leaves. */
export async function converse(given: SessionFlags, log: AgentLog): Promise<void> {
  const state = new ChatState(given);
  let latest: CommandSession | undefined;
  let chat: Chat | undefined;
  const approve = rememberingApprovals(state.allowedCommands, () => (latest ? agentFolderOf(latest) : ''));
  const isNew = given.resume === undefined && !given.continue;

  function talk(flags: SessionFlags): Promise<void> {
    // Before any prompt too, only a resume leads back to the same private copy, or to what `--continue` chose.
    const unprompted = (isNew ? latest?.workspace.id !== undefined : !given.fork) ? latest?.binding : undefined;
    // A named session has its own record of what to resume.
    const resume = flags.session === undefined ? (state.resume ?? unprompted) : undefined;
    const use = (session: CommandSession, beforePrompt: () => Promise<void>): Promise<void> => {
      state.flags = flags;
      state.resume &&= session.binding;
      if (latest) state.beginPolicy();
      else showOpening(session);
      latest = session;
      const changes = new TurnChanges(session.workspace, { isShared: session.owner !== undefined });
      const opened = { session, beforePrompt, changes };
      chat ??= new Chat(opened, state, log);
      return chat.run(opened);
    };
    const withoutChoice = resume && { resume: undefined, continue: false, fork: false };
    return reachSession({ ...flags, ...withoutChoice }, log, 'text', use, {
      isChat: true,
      approve,
      preset: () => presetOf(state.flags),
      resume,
      mayStartAfresh: isNew && !state.hasAnswer,
      transcript: { maxEntries: 50 },
      trackChanges: wantsCopy(flags) ? true : { optional: true },
    });
  }

  try {
    await talk(given);
    while (state.nextPolicy && !stopSignal.aborted) {
      const [flags, before] = [{ ...state.flags, ...state.nextPolicy }, latest];
      state.nextPolicy = undefined;
      await talk(flags).catch((error: unknown) => {
        if (latest !== before || stopSignal.aborted) throw error;
        log.explain(error);
        screen.note('The agent did not start with that policy, so it goes on with the earlier one.');
        return talk(state.flags);
      });
    }
  } finally {
    chat?.close();
    if (latest) await leaveCopy(latest, state.discardsCopy);
  }
}
