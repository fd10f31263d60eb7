import type { Command } from 'commander';
import { deleteSession, openSession, type Session, type SessionBinding } from '../../session/index.js';
import { codeOf } from '../../support/errors.js';
import { quote } from '../../support/text.js';
import type { Transcript } from '../../transcript/index.js';
import { addAgentFlags, agentOptionsOf } from '../agent-choice.js';
import type { AgentFlags } from '../agent-flags.js';
import { AgentLog } from '../agent-log.js';
import { CommandError, EXIT } from '../failures.js';
import { listFormatOption } from '../flag-values.js';
import { exitOnceStopped, stopReason, stopSignal } from '../interrupts.js';
import { findNamedSession } from '../named-sessions.js';
import { findByName } from '../recalled-sessions.js';
import { addSandboxFlags } from '../sandbox-flags.js';
import { signInMethodOption } from '../session-flags.js';
import { noteShowing } from '../shown-conversations.js';
import { bindingOf, type HistorySource, listConversations, parseConversationId } from '../stored-conversations.js';
import { screen } from '../view/screen.js';
import { formatTable, jsonLine, safeLine, warning } from '../view/style.js';
import { formatTranscript } from '../view/transcript-view.js';

const SHOWN_LIMITS = { maxEntries: 100_000, maxCharacters: 2 ** 26 };

interface HistoryFlags extends AgentFlags {
  readonly format: 'text' | 'json';
  readonly signInMethod?: string;
  readonly verbose?: boolean;
}

export function addHistoryCommand(program: Command): void {
  const history = program.command('history').description("list, show or delete the agent's own conversations");
  const add = (name: string, description: string): Command =>
    addSandboxFlags(addAgentFlags(history.command(name).description(description)))
      .addOption(signInMethodOption())
      .addOption(listFormatOption());
  const id = ['<id>', 'as "history list" shows it', parseConversationId] as const;

  add('list', 'list the conversations of a folder, the newest first').action((flags: HistoryFlags) =>
    withSource(flags, (source) => list(source, flags)),
  );
  add('show', 'print a conversation, as the agent replays it')
    .argument('<id>', 'as "history list" shows it, or the name of a session', parseConversationId)
    .option('-v, --verbose', "show reasoning, tool output and the agent's stderr")
    // This runs before the defaults are added, which then bring the session's agent and sandbox.
    .hook('preAction', async (command) => {
      const [name = ''] = command.args;
      if ((await findByName(name, command.opts())).here.length > 0)
        command.setOptionValueWithSource('session', name, 'cli');
    })
    .action((id: string, flags: HistoryFlags) => withSource(flags, (source) => show(id, source, flags)));
  add('delete', 'have the agent delete a conversation, for good')
    .argument(...id)
    .action((id: string, flags: HistoryFlags) => withSource(flags, (source) => remove(id, source, flags)));
}

async function withSource(flags: HistoryFlags, use: (source: HistorySource) => Promise<void>): Promise<void> {
  const log = new AgentLog(flags);
  try {
    const agent = await agentOptionsOf(flags);
    await use({ ...agent, signInMethod: flags.signInMethod, onDiagnostic: log.onDiagnostic, signal: stopSignal });
  } catch (error) {
    const { exitCode } = log.explain(error);
    process.exitCode = stopReason()?.exitCode ?? exitCode;
  }
  exitOnceStopped();
}

async function list(source: HistorySource, { format }: HistoryFlags): Promise<void> {
  const stored = await listConversations(source);
  if (stored.length === 100)
    screen.note('The list may be cut: some agents, such as OpenCode, give only 100 conversations.');
  if (format === 'json') screen.print(stored.map(jsonLine).join(''));
  else if (stored.length === 0) screen.note('The agent has no conversation in this folder.');
  else {
    const rows = stored.map(({ binding, updatedAt = '', title = '' }) => [
      binding.conversationId,
      updatedAt.replace(/\.\d+/, ''),
      title,
    ]);
    screen.print(formatTable([['ID', 'LAST USED', 'TITLE'], ...rows]));
  }
}

/** Claude and Codex count a replay as a use, which must not decide what `--continue` takes. */
async function show(idOrName: string, source: HistorySource, flags: HistoryFlags): Promise<void> {
  const binding = (await findNamedSession(idOrName, flags))?.binding ?? (await bindingOf(idOrName, source));
  const { conversationId } = binding;
  const lastUse = (): Promise<string | undefined> =>
    listConversations(source).then(
      (stored) => stored.find((each) => each.binding.conversationId === conversationId)?.updatedAt,
      // An agent that cannot list its conversations has no latest one.
      () => undefined,
    );
  const usedAt = await lastUse();
  await replay(binding, source, flags);
  if (usedAt === undefined) return;
  const shownAt = await lastUse();
  if (shownAt !== undefined && shownAt !== usedAt) await noteShowing({ conversationId, shownAt, usedAt });
}

async function replay(
  binding: SessionBinding,
  source: HistorySource,
  { format, verbose }: HistoryFlags,
): Promise<void> {
  screen.status('Loading the conversation');
  await using session = await load(binding, source).finally(() => screen.status(undefined));
  const { agent, transcript } = session;
  if (!agent.features.replay) {
    const message = `${quote(agent.name)} cannot replay a conversation. Use its own program for that.`;
    throw new CommandError('feature_unsupported', message);
  }
  const { entries, dropped } = transcript;
  if (format === 'json') screen.print(entries.map(jsonLine).join(''));
  else screen.print(formatTranscript(transcript, { stream: process.stdout, agentName: agent.name, verbose }));
  if (entries.length === 0) screen.note(warning('The agent replayed nothing of this conversation.'));
  if (dropped.entries > 0) screen.note(warning(`It is too long: the first ${dropped.entries} entries are left out.`));
}

/** No prompt is sent, so an agent that cannot be made to ask may be opened too. */
async function load(resume: SessionBinding, source: HistorySource): Promise<Session & { transcript: Transcript }> {
  const options = { ...source, resume, transcript: SHOWN_LIMITS };
  try {
    return await openSession(options);
  } catch (error) {
    if (codeOf(error) !== 'agent_cannot_ask') throw error;
    return openSession({ ...options, permissions: 'all' });
  }
}

/** An agent may report success for an ID that it does not have, or delete the conversation of another folder. */
async function remove(id: string, source: HistorySource, { format }: HistoryFlags): Promise<void> {
  const stored = (await listConversations(source)).find(({ binding }) => binding.conversationId === id);
  if (!stored) {
    const message = `The agent has no conversation ${quote(id)} in this folder. "acp-host history list" shows the IDs.`;
    throw new CommandError('session_not_found', message, EXIT.failed);
  }
  await deleteSession({ ...source, binding: stored.binding });
  if (format === 'json') screen.print(jsonLine(stored));
  else screen.note(`Deleted the conversation ${safeLine(id)}.`);
}
