import { type Command, InvalidArgumentError, Option } from 'commander';
import {
  type DelegateOptions,
  type OpenSessionOptions,
  openSession,
  type PermissionPolicy,
  type PermissionPreset,
  type Session,
} from '../session/index.js';
import { withSignal } from '../support/deadline.js';
import { codeOf, messageOf } from '../support/errors.js';
import { addAgentFlags, agentOptionsOf, secretsOf } from './agent-choice.js';
import type { AgentFlags } from './agent-flags.js';
import type { AgentLog } from './agent-log.js';
import { addBudgetFlags, type BudgetFlags, budgetOf } from './budget-flags.js';
import { addContextFlags, type ContextFlags, readContext } from './context-flags.js';
import { noteConversation } from './copies/copy-conversations.js';
import { addIsolateFlags, agentFolderOf, type IsolateFlags, isolateOf, showCopying } from './copies/isolate-flags.js';
import { CommandError, EXIT, usageError } from './failures.js';
import { collect, oneOf } from './flag-values.js';
import { stopSignal } from './interrupts.js';
import type { Recorder } from './journal/recorder.js';
import { openWithModel } from './model-choice.js';
import { claimNamedSession, type LockHandover, type NamedSession, placeOf } from './named-sessions.js';
import { noteSessionAbove } from './recalled-sessions.js';
import { repeatPlaceFlags } from './remote-flags.js';
import { addSandboxFlags } from './sandbox-flags.js';
import {
  addResumeFlags,
  assertResumeFlags,
  chooseConversation,
  type HistorySource,
  type ResumeFlags,
} from './stored-conversations.js';
import { addVerifyFlags, type VerifyFlags } from './verify-flags.js';
import { askApproval } from './view/approval-dialog.js';
import { showDelegates } from './view/delegates-view.js';
import { canAsk } from './view/dialog.js';
import { askForm } from './view/form-dialog.js';
import { screen } from './view/screen.js';
import { safeLine, warning } from './view/style.js';
import type { Format } from './view/turn-view.js';
import { askToOpenUrl } from './view/url-dialog.js';
import { showPathsFrom } from './view/workspace-paths.js';

const MAX_START_MS = 30 * 60_000;

/** The flags that `run` and `chat` share. */
export interface SessionFlags extends AgentFlags, BudgetFlags, ContextFlags, IsolateFlags, ResumeFlags, VerifyFlags {
  readonly permissions?: PermissionPreset | 'ask';
  /** A person decides what the preset does not approve. */
  readonly ask?: boolean;
  /** `--ask` was typed, and is not only a default. */
  readonly mustAsk?: boolean;
  readonly model?: string;
  /** Where the model was chosen, or turned down with `--no-model`. */
  readonly modelFrom?: string;
  readonly config?: Readonly<Record<string, string>>;
  readonly mcpConfig?: readonly string[];
  readonly delegate?: readonly string[];
  readonly session?: string;
  readonly background?: boolean;
  readonly idleTimeout?: number;
  /** The keys of the flags that were typed, and are not only defaults. */
  readonly typed?: readonly string[];
  readonly signInMethod?: string;
  readonly timeout?: number;
  readonly leaveRunning?: boolean;
  readonly record?: string;
  readonly verbose?: boolean;
}

export function addSessionFlags(command: Command): Command {
  const permissions = new Option(
    '-p, --permissions <policy>',
    'what to approve (default: ask on a terminal, else deny)',
  );
  for (const add of [addAgentFlags, addSandboxFlags, addIsolateFlags, addVerifyFlags, addResumeFlags, addContextFlags])
    add(command);
  return addBudgetFlags(command)
    .addOption(oneOf(permissions, ['ask', 'deny', 'read-only', 'edits', 'all']))
    .option('--ask', 'with a preset, ask you about what it does not approve')
    .option('-m, --model <name>', "the model, by the agent's name for it")
    .option('-c, --config <key=value>', "one of the agent's settings; repeatable", parseSetting)
    .option('--mcp-config <file>', "an editor's or agent's JSON file of MCP servers; repeatable", collect)
    .option('--delegate <name>', 'an agent that this one may hand tasks to; repeatable', collect)
    .option('-s, --session <name>', 'keep the conversation under this name, and go on with it next time')
    .addOption(signInMethodOption())
    .option('--leave-running', 'do not end what the agent started in the background, such as a server')
    .option('--record <file>', 'record the wire traffic to a new file')
    .option('-v, --verbose', "show reasoning, all tool output and the agent's stderr");
}

export function signInMethodOption(): Option {
  return new Option(
    '--sign-in-method <id>',
    'sign in this way if the agent will not open without it; doctor lists the IDs',
  );
}

export function parseSetting(pair: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = pair.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Expected key=value, such as mode=plan.');
  return { ...earlier, [pair.slice(0, at)]: pair.slice(at + 1) };
}

/** Who has the last word on a terminal: `'ask'` if the person does, with or without a preset before them. */
export function permissionsOf({ permissions, ask, mustAsk }: SessionFlags): PermissionPreset | 'ask' {
  if (permissions === 'ask' && !canAsk()) {
    throw usageError('--permissions ask needs a terminal on stdin and stderr. Choose deny, read-only, edits or all.');
  }
  if (mustAsk && !canAsk()) throw usageError('--ask needs a terminal on stdin and stderr. Leave it out.');
  if (ask && canAsk() && permissions !== 'all') return 'ask';
  return permissions ?? (canAsk() ? 'ask' : 'deny');
}

export function presetOf({ permissions }: SessionFlags): PermissionPreset | undefined {
  return permissions === 'ask' ? undefined : permissions;
}

/**
 * The options of `openSession` that the flags stand for, and the secrets among them. It needs no terminal, so the
 * caller adds `permissions`, `host`, the listeners and the conversation to go on with.
 */
export async function sessionOptionsOf(
  flags: SessionFlags,
): Promise<{ options: OpenSessionOptions; agent: HistorySource; secrets: string[] }> {
  const context = await readContext(flags);
  const isolate = isolateOf(flags);
  const budget = budgetOf(flags);
  const chosen = await agentOptionsOf(flags);
  const delegates = await Promise.all([...new Set(flags.delegate)].map((name) => delegateOf(name, flags)));
  const secrets = secretsOf(flags, chosen);
  const mcpServers =
    flags.mcpConfig && (await (await import('./input/mcp-config.js')).readMcpServers(flags.mcpConfig, chosen, secrets));
  const agent = { ...chosen, signInMethod: flags.signInMethod, limits: startLimits(flags) };
  const options: OpenSessionOptions = {
    ...agent,
    ...context,
    sandbox: flags.leavesSandbox ? false : chosen.sandbox,
    model: flags.model,
    config: flags.config,
    descendants: flags.leaveRunning ? 'leave' : undefined,
    isolate,
    budget,
    delegates,
    mcpServers,
  };
  return { options, agent, secrets };
}

type ExtraOption =
  'transcript' | 'trackChanges' | 'isolate' | 'host' | 'permissions' | `onDelegate${'Event' | 'Status'}`;

export interface SessionExtras extends Pick<OpenSessionOptions, ExtraOption> {
  readonly handover?: LockHandover;
  readonly approve?: typeof askApproval;
}

/** Opens the session that the flags describe, and closes it when `use` has ended. Await `beforePrompt` each time. */
export async function withSession(
  flags: SessionFlags,
  log: AgentLog,
  format: Format,
  use: (
    session: Session,
    beforePrompt: () => Promise<void>,
    more: { recorder?: Recorder; model?: string },
  ) => Promise<void>,
  { approve = askApproval, handover, ...extras }: SessionExtras = {},
): Promise<void> {
  assertResumeFlags(flags);
  const permissions = extras.permissions ?? permissionsOf(flags);
  const { cwd, location } = await placeOf(flags);
  const localFolder = location === undefined ? cwd : undefined;
  const preset = presetOf(flags);
  const ask: PermissionPolicy = async (request, context) =>
    preset && (await context.allowedBy(preset)) ? 'allow' : approve(request, context, localFolder);
  const { options: given, agent, secrets } = await sessionOptionsOf(flags);
  const { onDiagnostic } = log;
  const choices = {
    permissions: permissions === 'ask' ? ask : permissions,
    isolate: isolateOf(flags, showCopying(format)),
    host: canAsk() ? { form: askForm, url: askToOpenUrl } : undefined,
    onDiagnostic,
    ...showDelegates(format, { verbose: flags.verbose, asking: permissions === 'ask' }),
    ...extras,
  };
  await using named = flags.session === undefined ? undefined : await claimNamedSession(flags.session, flags, handover);
  const journal = named && (await (await import('./journal/journal.js')).Journal.open(named.file, secrets));
  // A recording holds one connection, so it begins after the listing that `--continue` needs.
  const earlier = await chooseConversation(flags, { ...agent, onDiagnostic });
  await using _recording = await log.record(flags.record, secrets);
  if (named && !named.binding) await noteSessionAbove(named.name, flags);
  const options: OpenSessionOptions = { ...given, ...choices, ...earlier };
  let recorder: Recorder | undefined;
  const onDelegateEvent: OpenSessionOptions['onDelegateEvent'] = (progress) => {
    recorder?.hearApproval(progress.event, progress.task.targetId, `${progress.task.runId}/`);
    return options.onDelegateEvent?.(progress);
  };
  const { opened, model } = await openWithModel(flags, named, (settings) =>
    open({ ...options, ...settings, ...(named && { onDelegateEvent }) }, named, flags),
  );
  await using session = opened;
  if (named && format === 'text') {
    const verb = session.binding.conversationId === named.binding?.conversationId ? 'Resumed' : 'Began';
    screen.note(
      safeLine(`${verb} the session ${named.name} with ${session.binding.agent}${model ? `, model ${model}` : ''}.`),
    );
  }
  if ((flags.continue || flags.fork) && format === 'text')
    screen.note(
      `Going on with the ${flags.fork ? 'copy' : 'conversation'} ${safeLine(session.binding.conversationId)}.`,
    );
  await named?.save(session.binding, { prompted: false, model });
  if (named && !session.agent.capabilities.sessions.resume) {
    screen.note(warning('This agent cannot resume a conversation, so the next run of this --session will fail.'));
  }
  showPathsFrom(agentFolderOf(session));
  if (session.workspace.id !== undefined) {
    // A copy of a snapshot is kept beside that, whatever HOME its agent has.
    await noteConversation(session.binding, extras.isolate ? undefined : agent.env);
    if (format === 'text') screen.note(safeLine(`Working in a private copy: ${session.workspace.path}`));
  }
  recorder = journal && new (await import('./journal/recorder.js')).Recorder(journal, session);
  using _recorder = recorder;
  let isSilent = named?.neverPrompted === true;
  if (isSilent) {
    const stop = session.subscribe(({ type, payload, turnId }) => {
      if (type !== 'item.started' || !turnId || payload.itemKind === 'user_message') return;
      isSilent = false;
      stop();
    });
  }
  try {
    // The record counts as prompted from the start, in case this process is killed after the agent's first output.
    const beforePrompt = async (): Promise<void> => named?.save(session.binding, { prompted: true, model });
    await use(recorder?.session ?? session, beforePrompt, { recorder, model });
  } finally {
    if (isSilent) await named?.save(session.binding, { prompted: false, model });
  }
}

/** With `--timeout`, the start may take that long too. The command's own timer is the one that ends it. */
function startLimits({ timeout }: SessionFlags): OpenSessionOptions['limits'] {
  if (timeout === undefined) return undefined;
  return { initializationTimeoutMs: Math.min(Math.ceil(timeout) + 1000, MAX_START_MS) };
}

/** A delegate's name can be one from the user's config file, as that of `--agent` can. */
async function delegateOf(name: string, flags: AgentFlags): Promise<DelegateOptions> {
  const { agent, env = {} } = await agentOptionsOf({ ...flags, agent: name, command: undefined, like: undefined });
  return { name, agent, env };
}

async function open(options: OpenSessionOptions, named: NamedSession | undefined, flags: AgentFlags): Promise<Session> {
  const resume = named?.binding ?? options.resume;
  using _status = screen.working(resume ? 'Resuming the conversation' : 'Starting the agent');
  try {
    // This signal covers only the opening. A stop during a turn must cancel it and wait for the agent to confirm.
    return await withSignal({ signals: [stopSignal] }, (signal) => openSession({ ...options, resume, signal }));
  } catch (error) {
    const code = codeOf(error);
    if (!named || (code !== 'acp_session_resume_failed' && code !== 'resume_unsupported')) throw error;
    if (named.neverPrompted) {
      screen.note(`The agent kept nothing of the session ${named.name}, which never had an answer. It starts afresh.`);
      return await open(options, undefined, flags);
    }
    throw new CommandError(
      code,
      `${messageOf(error)}${adviseOnSandbox(named, Boolean(options.sandbox))} To start afresh: acp-host sessions delete ${[named.name, ...repeatPlaceFlags(flags)].join(' ')}`,
      EXIT.failed,
    );
  }
}

/** An agent keeps its conversations in HOME, and has another HOME in the sandbox. */
function adviseOnSandbox({ binding }: NamedSession, isInside: boolean): string {
  if (Boolean(binding?.sandboxed) === isInside) return '';
  return isInside
    ? ' If the session began outside the sandbox, its conversation is there: add --no-sandbox.'
    : ' The session began in the sandbox, and its conversation is there: leave out --no-sandbox.';
}
