import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { join as joinWords } from 'shlex';
import { isSameAgent } from '../agents/agent-names.js';
import { safeParseAgentSessionBinding } from '../protocol/index.js';
import { findAgent } from '../session/agent/find-agent.js';
import { bindingFor } from '../session/binding.js';
import { listSessions, type OpenSessionOptions, type SessionBinding, type StoredSession } from '../session/index.js';
import { codeOf } from '../support/errors.js';
import { quote } from '../support/text.js';
import { conversationsInCopies } from './copies/copy-conversations.js';
import { type IsolateFlags, wantsCopy } from './copies/isolate-flags.js';
import { CommandError, EXIT, usageError } from './failures.js';
import { stopSignal } from './interrupts.js';
import { listNamedSessions, type SessionRecord } from './named-sessions.js';
import { withoutShowings } from './shown-conversations.js';
import { screen } from './view/screen.js';

/** How to start the agent whose conversations these are. */
export type HistorySource = Parameters<typeof listSessions>[0];

export interface ResumeFlags {
  readonly resume?: string;
  readonly continue?: boolean;
  readonly fork?: boolean;
}

export function addResumeFlags(command: Command): Command {
  return command
    .addOption(
      new Option('--resume <id>', 'go on with one of the agent\'s conversations; "history list" shows the IDs')
        .argParser(parseConversationId)
        .conflicts(['continue', 'session']),
    )
    .addOption(
      new Option('--continue', "go on with the agent's latest conversation in this folder").conflicts('session'),
    )
    .addOption(new Option('--fork', 'with --resume or --continue: fork the conversation').conflicts('session'));
}

export function parseConversationId(id: string): string {
  if (safeParseAgentSessionBinding({ conversationId: id }).success) return id;
  throw new InvalidArgumentError('Expected an ID as "acp-host history list" shows it.');
}

export function assertResumeFlags(flags: ResumeFlags): void {
  if (flags.fork && flags.resume === undefined && !flags.continue)
    throw usageError('--fork needs the conversation to copy. Add --resume ID or --continue.');
}

/** The option of `openSession` that the flags stand for. */
export async function chooseConversation(
  flags: ResumeFlags & IsolateFlags,
  source: HistorySource,
): Promise<Pick<OpenSessionOptions, 'resume' | 'fork'>> {
  if (flags.resume === undefined && !flags.continue) return {};
  const { name, placement } = await findAgent(source);
  const inCopies = (
    placement.location === undefined ? await conversationsInCopies(placement.cwd, source.env) : []
  ).filter(({ agent }) => isSameAgent(agent, name));
  // Outside the sandbox, an agent files a conversation under its copy's path, and does not list it for the folder.
  const latest = async (): Promise<SessionBinding> => (wantsCopy(flags) && inCopies[0]) || latestBinding(source);
  const binding = await (flags.resume === undefined ? latest() : bindingOf(flags.resume, source));
  const inCopy = inCopies.find(({ conversationId }) => conversationId === binding.conversationId);
  const known = await withRecordedSandbox(inCopy ?? binding, source);
  return flags.fork ? { fork: known } : { resume: known };
}

/** An ID does not tell that its conversation began in the sandbox, or what that hid, but a named session's record may. */
async function withRecordedSandbox(binding: SessionBinding, { sandbox }: HistorySource): Promise<SessionBinding> {
  const record = (await listNamedSessions(() => {})).find(
    ({ binding: { sandboxed, cwd, conversationId } }) =>
      sandboxed && cwd === binding.cwd && conversationId === binding.conversationId,
  );
  if (!record) return binding;
  if (sandbox) assertStillHidden(record, sandbox === true ? [] : (sandbox.hide ?? []));
  return binding.version === 1 ? { ...binding, version: 3, sandboxed: true } : binding;
}

function assertStillHidden({ name, sandbox, binding }: SessionRecord, hide: readonly string[]): void {
  const hidden = hide.flatMap((path) => [resolve(binding.cwd, path), resolve(path)]);
  const shown = (sandbox ? (sandbox.hide ?? []) : []).filter((path) => !hidden.includes(path));
  if (shown.length === 0) return;
  const flags = joinWords(shown.flatMap((path) => ['--hide', path]));
  throw usageError(
    `This conversation belongs to a session that hides files. Go on with ${joinWords(['--session', name])}, or add: ${flags}`,
  );
}

/** It starts no agent, so it also works for one that cannot list its conversations. */
export async function bindingOf(conversationId: string, source: HistorySource): Promise<SessionBinding> {
  return bindingFor(await findAgent(source), conversationId);
}

export async function listConversations(source: HistorySource): Promise<StoredSession[]> {
  using _status = screen.working('Listing the conversations');
  try {
    return await withoutShowings(await listSessions({ ...source, signal: stopSignal }));
  } catch (error) {
    if (codeOf(error) !== 'feature_unsupported') throw error;
    const { name } = await findAgent(source);
    const message = `${quote(name)} cannot list its conversations. To come back to one, start it with --session NAME.`;
    throw new CommandError('feature_unsupported', message);
  }
}

async function latestBinding(source: HistorySource): Promise<SessionBinding> {
  const [latest] = await listConversations(source);
  if (latest) return latest.binding;
  const others = source.sandbox ? 'outside the sandbox need --no-sandbox' : 'in the sandbox need --sandbox';
  const message = `The agent has no conversation in this folder. Leave out --continue to start one. Those begun ${others}.`;
  throw new CommandError('session_not_found', message, EXIT.failed);
}
