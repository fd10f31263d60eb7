import { stripVTControlCharacters } from 'node:util';
import type { SessionPlan, SessionRequest, Warn } from '../../server/index.js';
import { type OpenSessionOptions, openSession, type Session } from '../../session/index.js';
import { oneAtATime } from '../../support/one-at-a-time.js';
import { quote } from '../../support/text.js';
import { AgentLog } from '../agent-log.js';
import { noteConversation } from '../copies/copy-conversations.js';
import { openWithModel } from '../model-choice.js';
import { placeOf } from '../named-sessions.js';
import { isRemote } from '../remote-flags.js';
import { sandboxOf, storedSandboxOf } from '../sandbox-flags.js';
import { presetOf, sessionOptionsOf } from '../session-flags.js';
import { chooseConversation } from '../stored-conversations.js';
import { verificationOf } from '../verify-flags.js';
import { screen } from '../view/screen.js';
import type { ServeFlags, ServeSettings } from './flags.js';
import { type SessionRecord, SessionRecords } from './session-records.js';

const inOrder = oneAtATime();

/** Works out how one of the editor's sessions opens. `signInMethod` is the one that the editor has last used. */
export async function planSession(
  settings: ServeSettings,
  { sessionId, cwd, isNew, hasOwnPolicy }: SessionRequest,
  signInMethod: () => string | undefined,
  warn: Warn,
): Promise<SessionPlan> {
  const { permissions, allowCommand } = settings.typed as ServeFlags;
  const withDefaults = await withNotesTo(warn, () => settings.forFolder(cwd));
  const given = hasOwnPolicy ? { ...withDefaults, permissions, allowCommand } : withDefaults;
  const place = await placeOf(given);
  const records = new SessionRecords(place);
  const record = isNew ? undefined : await records.find(sessionId);
  const flags = record ? withRecorded(given, record) : given;
  const { options, agent } = await withNotesTo(warn, () => sessionOptionsOf(flags));
  const unrecorded = isNew || record ? undefined : await chooseConversation({ resume: sessionId }, agent);
  const log = new AgentLog(flags);
  let isPrompted = record?.isPrompted ?? !isNew;
  let title = record?.title;

  function save(session: Session): Promise<void> {
    title = session.title ?? title;
    return records.save({
      ...{
        version: 1,
        sessionId: record?.sessionId ?? sessionId,
        updatedAt: new Date().toISOString(),
        title,
        isPrompted,
      },
      binding: session.binding,
      sandbox: storedSandboxOf(flags, place.cwd) as SessionRecord['sandbox'],
      isolateExclude: flags.isolateExclude && [...flags.isolateExclude],
    });
  }

  async function open(opening: OpenSessionOptions): Promise<Session> {
    const { opened: session, model } = await openWithModel(flags, undefined, (choices) =>
      openSession({
        ...opening,
        ...choices,
        signInMethod: opening.signInMethod ?? signInMethod(),
        onDiagnostic(seen) {
          if (seen.kind === 'sandbox' || seen.kind === 'remote_cleanup') warn(seen.text);
          log.onDiagnostic(seen);
        },
      }),
    );
    const wanted = flags.model ?? flags.config?.model;
    if (wanted !== model)
      warn(`The agent keeps its own model, since it lacks ${quote(String(wanted))} from ${flags.modelFrom}.`);
    try {
      await save(session);
      await records.removeOldest();
      if (session.workspace.id === undefined) return session;
      await noteConversation(session.binding, agent.env);
      warn(
        `The agent works in the private copy ${session.workspace.id}. Type /apply to bring its changes into your folder.`,
      );
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  return {
    options,
    promptOptions: verificationOf(flags),
    // Some agents keep nothing of a conversation that had no prompt, and nothing is lost by beginning it again.
    binding: record?.isPrompted ? record.binding : unrecorded?.resume,
    preset: presetOf(flags),
    asks: presetOf(flags) === undefined || Boolean(flags.ask),
    isRemote: isRemote(flags),
    lets: { mcpServers: Boolean(flags.editorMcp), directories: Boolean(flags.editorDirs) },
    open,
    beforePrompt(session) {
      isPrompted = true;
      return save(session);
    },
  };
}

/** A session stays in its sandbox and its copy, even if the editor's setting has lost the flags. What was hidden stays so. */
function withRecorded(flags: ServeFlags, { sandbox, binding, isolateExclude }: SessionRecord): ServeFlags {
  const copy = binding.workspace !== undefined &&
    !flags.leavesCopy && { isolate: true, isolateExclude: flags.isolateExclude ?? isolateExclude };
  if (!sandbox || flags.leavesSandbox) return { ...flags, ...copy };
  const hide = [...new Set([...(sandbox.hide ?? []), ...(flags.hide ?? [])])];
  const sandboxHome = flags.sandboxHome ?? sandbox.sandboxHome;
  return { ...flags, ...copy, ...(!sandboxOf(flags) && sandbox), sandbox: true, hide, sandboxHome };
}

/** The readers of settings files warn on stderr, which editors drop. One runs at a time, so each note has one owner. */
function withNotesTo<Result>(warn: Warn, job: () => Promise<Result>): Promise<Result> {
  return inOrder(async () => {
    screen.onNote = (text) => {
      const plain = stripVTControlCharacters(text);
      if (plain.startsWith('Warning: ')) warn(plain.slice('Warning: '.length));
    };
    try {
      return await job();
    } finally {
      screen.onNote = undefined;
    }
  });
}
