import { randomInt } from 'node:crypto';
import {
  type AgentInfo,
  defineTool,
  type OpenSessionOptions,
  openSession,
  type SandboxOptions,
  type Session,
  type TurnResult,
} from '../../session/index.js';
import { CommandError, EXIT } from '../failures.js';
import { isRemote, type PlaceFlags } from '../remote-flags.js';
import { failureOfTurn } from '../turn-verdict.js';
import { PROBE_TOOL, startMcpProbe } from './mcp-probe.js';
import type { Report } from './report.js';

const TURN = { timeoutMs: 120_000 };

/** Runs real turns to check that the features which the agent advertises work. */
export async function examineLive(
  base: OpenSessionOptions,
  info: AgentInfo,
  place: PlaceFlags,
  report: Report,
): Promise<void> {
  const takesHttp = info.mcpTransports.includes('http');
  await using probe = takesHttp && !isRemote(place) ? await startMcpProbe() : undefined;
  // From another machine, only a host tool's port is reachable.
  let calls = 0;
  const ping = defineTool({ description: 'Checks the connection. It has no effect.', run: () => ++calls });
  const tools = takesHttp && place.ssh !== undefined ? { [PROBE_TOOL]: ping } : undefined;
  const permissions = base.permissions === 'all' ? 'all' : probe?.approvesOnlyItself;
  const sandbox = base.sandbox && probe ? allowing(base.sandbox, new URL(probe.server.url).host) : base.sandbox;
  const options: OpenSessionOptions = { ...base, permissions, sandbox, tools, mcpServers: probe && [probe.server] };
  const number = String(randomInt(100_000, 1_000_000));

  const session = await report.attempt(
    'mcp-configured',
    'It opens without an MCP server, so check its MCP settings.',
    () => openSession(options),
  );
  if (!session) return;
  try {
    if (!(await checkTurn(session, number, report))) return;
    if (place.url !== undefined)
      report.add('mcp-configured', { status: 'skipped', detail: 'an agent at a URL cannot reach this machine' });
    else await checkMcp(session, tools ? () => ({ called: calls > 0 }) : probe && (() => probe), report);
    await checkCancel(session, report);
  } finally {
    await report.close(session);
  }
  if (info.capabilities.sessions.resume) await checkResume({ ...options, resume: session.binding }, number, report);
  else report.add('resume', { status: 'unsupported', detail: 'the agent cannot resume a conversation' });
}

function allowing(sandbox: true | SandboxOptions, host: string): SandboxOptions {
  const options = sandbox === true ? {} : sandbox;
  return { ...options, hosts: [...(options.hosts ?? []), host] };
}

async function checkTurn(session: Session, number: string, report: Report): Promise<boolean> {
  const prompt = `Remember the number ${number}. Use no tools, and answer only: OK`;
  const result = await report.attempt('turn', "Check the agent's model, credit and network.", () =>
    ask(session, prompt),
  );
  if (result) report.add('turn', { status: 'ok', detail: 'the agent answered, so it is signed in' });
  return result !== undefined;
}

/** `observe` says what the agent has done with the tool so far. Of a host tool, only the call can be seen. */
async function checkMcp(
  session: Session,
  observe: (() => { listed?: boolean; called: boolean }) | undefined,
  report: Report,
): Promise<void> {
  if (!observe) {
    report.add('mcp-configured', {
      status: 'unsupported',
      detail: 'the agent takes no MCP server over HTTP, so it cannot use host tools',
    });
    return;
  }
  report.add('mcp-configured', { status: 'ok', detail: 'the agent accepted a server' });
  const remedy = "Check that MCP is on in the agent's settings, and that no proxy stands before 127.0.0.1.";
  const result = await report.attempt('mcp-called', remedy, () =>
    ask(session, `Call the MCP tool ${PROBE_TOOL} once, then answer only: OK`),
  );
  const probe = observe();
  if (probe.listed !== undefined)
    report.add(
      'mcp-listed',
      probe.listed
        ? { status: 'ok', detail: 'it listed the tools' }
        : { status: 'failed', detail: 'it never listed the tools', remedy },
    );
  if (!result) return;
  report.add(
    'mcp-called',
    probe.called
      ? { status: 'ok', detail: 'it called the tool' }
      : {
          status: 'failed',
          detail: 'it never called the tool',
          remedy: probe.listed ? 'Try a model that uses tools, with --model.' : remedy,
        },
  );
}

async function checkCancel(session: Session, report: Report): Promise<void> {
  const result = await report.attempt(
    'cancel',
    'Update the agent. Until then, a cancel ends its process.',
    async () => {
      const turn = session.prompt('Use no tools. Count from 1 to 2000, one number a line.', TURN);
      for await (const { type } of turn) if (type === 'content.delta') break;
      const ended = await turn.result;
      if (ended.error) throw failureOfTurn(ended);
      return ended;
    },
  );
  if (result?.outcome === 'canceled') report.add('cancel', { status: 'ok', detail: 'the agent confirmed it' });
  else if (result)
    report.add('cancel', {
      status: 'skipped',
      detail: `the turn ended as ${result.outcome}, so the cancel is unproven`,
    });
}

async function checkResume(options: OpenSessionOptions, number: string, report: Report): Promise<void> {
  const remedy = 'Check that the agent can write its history, usually under HOME.';
  const session = await report.attempt('resume', remedy, () => openSession(options));
  if (!session) return;
  try {
    const result = await report.attempt('resume', remedy, () =>
      ask(session, 'Which number did I ask you to remember? Answer only with it.'),
    );
    if (result?.text.includes(number))
      report.add('resume', { status: 'ok', detail: 'a new process knew the conversation' });
    else if (result)
      report.add('resume', { status: 'failed', detail: 'a new process did not know the conversation', remedy });
  } finally {
    await report.close(session);
  }
}

async function ask(session: Session, prompt: string): Promise<TurnResult> {
  const result = await session.prompt(prompt, TURN).result;
  const failure =
    result.outcome === 'expired'
      ? new CommandError('timed_out', 'No answer came in two minutes.', EXIT.failed)
      : failureOfTurn(result);
  if (failure) throw failure;
  return result;
}
