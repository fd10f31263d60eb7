import { type AskingMode, findKnownAgent } from '../../agents/index.js';
import {
  type AgentInfo,
  checkSandbox,
  inspectAgent,
  type OpenSessionOptions,
  openSession,
} from '../../session/index.js';
import { codeOf, messageOf } from '../../support/errors.js';
import type { ChosenAgent } from '../agent-flags.js';
import { isRemote, type PlaceFlags } from '../remote-flags.js';
import { examineLive } from './live.js';
import type { Finding, Report } from './report.js';

/** Runs each check, from finding the agent to shutting it down. Stops early if a failure blocks the later checks. */
export async function examine(
  { sandbox, ...agent }: ChosenAgent,
  { live, model, signInMethod, ...place }: PlaceFlags & { live?: boolean; model?: string; signInMethod?: string },
  report: Report,
): Promise<void> {
  const startRemedy = isRemote(place)
    ? 'Check the connection, and that the agent on the other machine speaks ACP.'
    : 'See "acp-host agents list". A command needs the flag that makes it speak ACP, often --acp.';
  if (!isRemote(place)) report.add('sandbox', await examineSandbox(sandbox !== undefined));
  if (report.exitCode) return;
  const info = await report.attempt('start', startRemedy, () => inspectAgent({ ...agent, sandbox }));
  if (!info) return;
  report.agent = info;
  report.add('start', {
    status: 'ok',
    detail: `${info.reportedName ?? info.name} ${info.version ?? '(no version given)'}${info.executable && `, at ${info.executable}`}`,
  });
  report.add('capabilities', { status: 'ok', detail: describeCapabilities(info) });

  let asking: AskingMode | undefined = findKnownAgent(info.capabilities.providerKey)?.asking;
  let options: OpenSessionOptions = {
    ...agent,
    sandbox,
    model,
    signInMethod,
    permissions: asking?.kind === 'never' ? 'all' : 'deny',
  };
  let doubt: Finding | undefined;
  const session = await report.attempt(
    'session',
    "Run the agent's own program once, and mend what it complains of.",
    () =>
      openSession(options).catch((error: unknown) => {
        if (codeOf(error) !== 'agent_cannot_ask') throw error;
        const detail = messageOf(error);
        const isOutOfReach = place.url !== undefined && asking?.kind === 'asks' && (asking.env || asking.args);
        if (isOutOfReach) asking = { kind: 'never', reason: 'its asking rules cannot be sent over a WebSocket' };
        else doubt = { status: 'failed', detail, code: 'agent_cannot_ask' };
        options = { ...options, permissions: 'all' };
        return openSession(options);
      }),
  );
  if (!session) return;
  for (const { code, message: detail } of session.warnings) {
    if (code === 'policy_may_not_hold' && asking) doubt = { status: 'skipped', detail, code, remedy: remedyFor(place) };
    if (code === 'commands_run_unasked') doubt = { status: 'unsupported', detail, code };
  }
  try {
    const methods = info.signInMethods.map(({ id }) => id).join(', ') || 'none';
    report.add('session', {
      status: 'ok',
      detail: `opened with no sign-in asked for, which only a turn can confirm (methods: ${methods})`,
    });
    report.add('permissions', doubt ?? describeAsking(asking, place));
    report.settings = await session.listSettings();
    report.add('settings', {
      status: 'ok',
      detail: report.settings.map(({ name, value }) => `${name}=${value}`).join(', ') || 'none',
    });
  } finally {
    await report.close(session);
  }
  // Live turns would run with everything allowed, which the user has not chosen.
  if (live && doubt?.status !== 'failed') await examineLive(options, info, place, report);
  report.addShutdown();
}

async function examineSandbox(isWanted: boolean): Promise<Finding> {
  try {
    await checkSandbox();
    return { status: 'ok', detail: isWanted ? 'the checks below run in it' : 'this machine can run --sandbox' };
  } catch (error) {
    return { status: isWanted ? 'failed' : 'unsupported', detail: messageOf(error), code: 'sandbox_unavailable' };
  }
}

function describeCapabilities({ capabilities: { sessions, input }, mcpTransports }: AgentInfo): string {
  const has = (feature: string, present: boolean): string => (present ? feature : `no ${feature}`);
  return [
    has('resume', sessions.resume),
    has('images', input.images.kind === 'supported'),
    `MCP over ${mcpTransports.join(', ')}`,
  ].join('; ');
}

function remedyFor(place: PlaceFlags): string {
  return isRemote(place) ? 'Confine it there, and use --permissions all.' : 'Use --sandbox, or --permissions all.';
}

function describeAsking(asking: AskingMode | undefined, place: PlaceFlags): Finding {
  if (asking?.kind === 'asks') return { status: 'ok', detail: 'it is in its asking mode' };
  if (asking) return { status: 'unsupported', detail: asking.reason, remedy: remedyFor(place) };
  return {
    status: 'skipped',
    detail: 'it is not a known agent, so nothing makes it ask',
    remedy: 'Turn approvals on in its own settings.',
  };
}
