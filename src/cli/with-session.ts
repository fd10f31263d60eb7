import {
  type OpenSessionOptions,
  openSession,
  type PermissionPolicy,
  type PermissionPreset,
  type Session,
} from '../session/index.js';
import { withSignal } from '../support/deadline.js';
import { codeOf, messageOf } from '../support/errors.js';
import type { AgentFlags } from './agent-flags.js';
import type { AgentLog } from './agent-log.js';
import { findCopy, reportOn } from './copies/closing.js';
import { noteConversation } from './copies/copy-conversations.js';
import { isolateOf, showCopying } from './copies/isolate-flags.js';
import { showReport } from './copies/way-back.js';
import { CommandError, EXIT } from './failures.js';
import { stopSignal } from './interrupts.js';
import type { Recorder } from './journal/recorder.js';
import { onModelChange, openWithModel } from './model-choice.js';
import { claimNamedSession, type LockHandover, type NamedSession, placeOf } from './named-sessions.js';
import { assertNameIsFree, noteSessionAbove } from './recalled-sessions.js';
import { repeatPlaceFlags } from './remote-flags.js';
import { permissionsOf, presetOf, type SessionFlags, sessionOptionsOf } from './session-flags.js';
import { assertResumeFlags, chooseConversation } from './stored-conversations.js';
import { askApproval } from './view/approval-dialog.js';
import { showDelegates } from './view/delegates-view.js';
import { canAsk } from './view/dialog.js';
import { askForm } from './view/form-dialog.js';
import { screen } from './view/screen.js';
import { safeLine, warning } from './view/style.js';
import type { Format } from './view/turn-view.js';
import { askToOpenUrl } from './view/url-dialog.js';
import { showPathsFrom } from './view/workspace-paths.js';

type ExtraOption =
  'resume' | 'transcript' | 'trackChanges' | 'isolate' | 'host' | 'permissions' | `onDelegate${'Event' | 'Status'}`;

export interface SessionExtras extends Pick<OpenSessionOptions, ExtraOption> {
  readonly handover?: LockHandover;
  readonly approve?: typeof askApproval;
  /** The conversation in `resume` never had an answer, so nothing is lost if the agent has not stored it. */
  readonly mayStartAfresh?: boolean;
  /** For a preset that can change while a person is asked about the rest. */
  readonly preset?: () => PermissionPreset | undefined;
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
  { approve = askApproval, preset = () => presetOf(flags), handover, mayStartAfresh, ...extras }: SessionExtras = {},
): Promise<void> {
  assertResumeFlags(flags);
  const permissions = extras.permissions ?? permissionsOf(flags);
  const { cwd, location } = await placeOf(flags);
  const localFolder = location === undefined ? cwd : undefined;
  const ask: PermissionPolicy = async (request, context) => {
    const first = preset();
    return first && (await context.allowedBy(first)) ? 'allow' : approve(request, context, localFolder);
  };
  const { options: given, agent, secrets } = await sessionOptionsOf(flags);
  const { onDiagnostic } = log;
  const choices = {
    permissions: permissions === 'ask' ? ask : permissions,
    isolate: isolateOf(flags, showCopying(format)),
    host: canAsk() ? { form: askForm, url: askToOpenUrl } : undefined,
    onDiagnostic,
    ...showDelegates(format, { verbose: flags.verbose }),
    ...extras,
  };
  await using named = flags.session === undefined ? undefined : await claimNamedSession(flags.session, flags, handover);
  if (named && !named.binding) await assertNameIsFree(named.name, flags);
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
    open({ ...options, ...settings, ...(named && { onDelegateEvent }) }, named, flags, mayStartAfresh),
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
  const remembered = { prompted: false, model };
  const remember = async (change: Partial<typeof remembered>): Promise<void> =>
    named?.save(session.binding, Object.assign(remembered, change));
  await remember({});
  if (named && !session.agent.capabilities.sessions.resume) {
    screen.note(warning('This agent cannot resume a conversation, so the next run of this --session will fail.'));
  }
  showPathsFrom(session);
  if (session.workspace.id !== undefined) {
    // A copy of a snapshot is kept beside that, whatever HOME its agent has.
    await noteConversation(session.binding, extras.isolate ? undefined : agent.env);
    if (format === 'text') screen.note(safeLine(`Working in a private copy: ${session.workspace.path}`));
  }
  const watched = named ? onModelChange(session, (model) => remember({ model })) : session;
  recorder = journal && new (await import('./journal/recorder.js')).Recorder(journal, watched);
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
    await use(recorder?.session ?? watched, () => remember({ prompted: true }), { recorder, model });
  } finally {
    if (isSilent) await remember({ prompted: false });
  }
}

async function open(
  options: OpenSessionOptions,
  named: NamedSession | undefined,
  flags: AgentFlags,
  mayStartAfresh = false,
): Promise<Session> {
  const resume = named?.binding ?? options.resume;
  using _status = screen.working(resume ? 'Resuming the conversation' : 'Starting the agent');
  try {
    // This signal covers only the opening. A stop during a turn must cancel it and wait for the agent to confirm.
    return await withSignal({ signals: [stopSignal] }, (signal) => openSession({ ...options, resume, signal }));
  } catch (error) {
    const code = codeOf(error);
    if (code !== 'acp_session_resume_failed' && code !== 'resume_unsupported') throw error;
    if (named ? named.neverPrompted : mayStartAfresh) {
      const what = named ? `the session ${named.name}` : 'the conversation';
      screen.note(`The agent kept nothing of ${what}, which never had an answer. It starts afresh.`);
      const left = resume && (await findCopy(resume, flags));
      if (left) showReport(await reportOn(left), left.project);
      return await open({ ...options, resume: undefined }, undefined, flags);
    }
    if (!named) throw error;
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
