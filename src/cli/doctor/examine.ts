import { findKnownAgent } from '../../agents/index.js';
import {
  type AgentInfo,
  checkSandbox,
  inspectAgent,
  type OpenSessionOptions,
  openSession,
} from '../../session/index.js';
import { messageOf } from '../../support/errors.js';
import type { ChosenAgent } from '../agent-choice.js';
import { examineLive } from './live.js';
import type { Finding, Report } from './report.js';

/** Runs each check, from finding the agent to shutting it down. Stops early if a failure blocks the later checks. */
export async function examine(
  { sandbox, ...agent }: ChosenAgent,
  { live, model, signInMethod }: { live?: boolean; model?: string; signInMethod?: string },
  report: Report,
): Promise<void> {
  const startRemedy = 'See "acp-host agents list". A command needs the flag that makes it speak ACP, often --acp.';
  report.add('sandbox', await examineSandbox(sandbox !== undefined));
  if (report.exitCode) return;
  const info = await report.attempt('start', startRemedy, () => inspectAgent({ ...agent, sandbox }));
  if (!info) return;
  report.agent = info;
  report.add('start', {
    status: 'ok',
    detail: `${info.reportedName ?? info.name} ${info.version ?? '(no version given)'}, at ${info.executable}`,
  });
  report.add('capabilities', { status: 'ok', detail: describeCapabilities(info) });

  const like = typeof agent.agent === 'object' && 'like' in agent.agent ? agent.agent.like : agent.agent;
  const asking = typeof like === 'string' ? findKnownAgent(like)?.asking : undefined;
  const options: OpenSessionOptions = {
    ...agent,
    sandbox,
    model,
    signInMethod,
    permissions: asking?.kind === 'never' ? 'all' : 'deny',
  };
  const session = await report.attempt(
    'session',
    "Run the agent's own program once, and mend what it complains of.",
    () => openSession(options),
  );
  if (!session) return;
  try {
    const methods = info.signInMethods.map(({ id }) => id).join(', ') || 'none';
    report.add('session', {
      status: 'ok',
      detail: `opened with no sign-in asked for, which only a turn can confirm (methods: ${methods})`,
    });
    report.add('permissions', describeAsking(asking));
    report.settings = await session.listSettings();
    report.add('settings', {
      status: 'ok',
      detail: report.settings.map(({ name, value }) => `${name}=${value}`).join(', ') || 'none',
    });
  } finally {
    await report.close(session);
  }
  if (live) await examineLive(options, info, report);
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

function describeAsking(asking: { kind: 'asks' } | { kind: 'never'; reason: string } | undefined): Finding {
  if (asking?.kind === 'asks') return { status: 'ok', detail: 'it is in its asking mode' };
  if (asking) return { status: 'unsupported', detail: asking.reason, remedy: 'Use --sandbox, or --permissions all.' };
  return {
    status: 'skipped',
    detail: 'it is not a known agent, so nothing makes it ask',
    remedy: 'Turn approvals on in its own settings.',
  };
}
