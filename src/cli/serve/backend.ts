import type { SessionInfo } from '@agentclientprotocol/sdk';
import { isSameAgent } from '../../agents/agent-names.js';
import type { Backend, Inspection } from '../../server/index.js';
import { findAgent } from '../../session/agent/find-agent.js';
import { inspectAgent, listSessions, signIn } from '../../session/index.js';
import { withDeadline } from '../../support/deadline.js';
import { messageOf } from '../../support/errors.js';
import { agentOptionsOf, canLoginHelp } from '../agent-choice.js';
import { AgentLog } from '../agent-log.js';
import { sandboxOf } from '../sandbox-flags.js';
import { screen } from '../view/screen.js';
import { safeLine, warning } from '../view/style.js';
import type { ServeFlags, ServeSettings } from './flags.js';
import { planSession } from './session-plan.js';
import { SessionRecords } from './session-records.js';

const DEFAULT_IDLE_MS = 30 * 60_000;
/** The record of changes ends with the agent, and should outlast a night. */
const IDLE_WITH_CHANGES_MS = 24 * 60 * 60_000;
/** CodeCompanion waits 20 seconds for the answer to `initialize`. */
const MAX_INSPECTION_MS = 12_000;

/** Gives the server the agent that the flags describe. It throws at once if they are wrong in any folder. */
export async function createBackend(settings: ServeSettings): Promise<Backend> {
  const general = await settings.withoutProject();
  const log = new AgentLog(general);
  // The sandbox carries in only a known agent's sign-in. Any other agent is never started outside it.
  const signsInOutside = canLoginHelp(general) && general.sandboxHome === undefined;
  let usedMethod: string | undefined;

  return {
    idleTimeoutMs: (hasChanges) => general.idleTimeout ?? (hasChanges ? IDLE_WITH_CHANGES_MS : DEFAULT_IDLE_MS),
    onError(error) {
      screen.note(safeLine(messageOf(error)));
      log.showAgentsWords(error);
    },
    inspect: (signal) => inspect(general, signsInOutside, signal),
    async signIn(id, host, signal) {
      // Some editors ask for this unprompted, and a `--command` may be a file that the agent can change.
      if (signsInOutside && !(sandboxOf(general) && general.command !== undefined)) {
        const agent = await agentOptionsOf(await settings.forSignIn());
        // Some agents print the sign-in link or code only to stderr.
        const { onDiagnostic } = new AgentLog({ ...general, verbose: true });
        await signIn({ ...agent, method: { id, type: 'agent' }, host, signal, onDiagnostic });
      }
      // Some agents need it again in each process.
      usedMethod = id;
    },
    list: async (cwd, signal) => list(await settings.forFolder(cwd), cwd, usedMethod, signal),
    plan: (request, warn) => planSession(settings, request, () => usedMethod, warn),
  };
}

/** A failure here is no error yet. If it lasts, the editor gets it with the first session, where it is shown. */
async function inspect(flags: ServeFlags, signsInOutside: boolean, given: AbortSignal): Promise<Inspection> {
  const timeout = { ms: MAX_INSPECTION_MS, error: () => new Error('It did not answer in time.') };
  const agent = await withDeadline({ signals: [given], timeout }, async (signal) =>
    inspectAgent({ ...(await agentOptionsOf(flags)), signal }),
  ).catch((error: unknown) => void screen.note(warning(`What the agent offers is unknown. ${messageOf(error)}`)));
  // In the sandbox an agent lists no terminal methods, though it may have some outside.
  const mayUseTerminal = !agent || sandboxOf(flags) || agent.signInMethods.some(({ type }) => type === 'terminal');
  return { agent, signInArgs: signsInOutside && mayUseTerminal ? ['--login'] : undefined };
}

/** The agent's list under the editor's IDs. It lacks the sessions of another HOME or of a copy, which our records add. */
async function list(
  flags: ServeFlags,
  cwd: string,
  usedMethod: string | undefined,
  signal: AbortSignal,
): Promise<SessionInfo[]> {
  const options = await agentOptionsOf(flags);
  const { name, placement } = await findAgent(options);
  const stored = await listSessions({ ...options, signInMethod: flags.signInMethod ?? usedMethod, signal });
  const records = (await new SessionRecords(placement).list()).filter(({ binding }) =>
    isSameAgent(binding.agent, name),
  );
  const unlisted = new Map(records.map((record) => [record.binding.conversationId, record]));
  const listed = stored.map(({ binding: { conversationId }, title, updatedAt }) => {
    const sessionId = unlisted.get(conversationId)?.sessionId ?? conversationId;
    unlisted.delete(conversationId);
    return { sessionId, cwd, title, updatedAt };
  });
  const elsewhere = [...unlisted.values()]
    .filter(({ binding }) => binding.workspace !== undefined || (binding.sandboxed && !options.sandbox))
    .map(({ sessionId, title, updatedAt }) => ({ sessionId, cwd, title, updatedAt }));
  return [...listed, ...elsewhere].sort((one, other) => (other.updatedAt ?? '').localeCompare(one.updatedAt ?? ''));
}
