import * as acp from '@agentclientprotocol/sdk';
import { onAbort } from '../../support/deadline.js';
import { isRecord } from '../../support/options.js';
import type { Stdio, WireMessage } from '../peer/stdio.js';
import { createCall, Responded, reportMistake } from './call.js';
import { ScriptedSession } from './scripted-session.js';
import { play } from './steps.js';
import type { AgentScript, Handler, ScriptedCall } from './types.js';
import { Wire } from './wire.js';

type Usual<Params> = (call: ScriptedCall<Params>, session: ScriptedSession, script: AgentScript) => unknown;

/** What the agent does for each method when the script does not answer. The SDK has checked the parameters. */
const USUAL: { [Method in acp.AgentRequestMethod]?: Usual<acp.AgentRequestParamsByMethod[Method]> } = {
  initialize: (_call, _session, script) => ({
    protocolVersion: acp.PROTOCOL_VERSION,
    agentCapabilities: {},
    agentInfo: { name: 'scripted-agent', version: '1.0.0' },
    ...script.initialize,
  }),
  authenticate: () => ({}),
  logout: () => ({}),
  'session/new': ({ sessionId }, session) => ({ sessionId, ...session.settings }),
  'session/load': (_call, session) => session.settings,
  'session/resume': (_call, session) => session.settings,
  'session/set_config_option': ({ params }, session) => session.setOption(params.configId, params.value),
  'session/set_mode': ({ params }, session) => session.setMode(params.modeId),
  'session/prompt': playTurn,
  'session/close': (_call, session) => {
    session.cancel();
    return {};
  },
};

interface Incoming {
  readonly method: string;
  readonly params: unknown;
  readonly requestId?: WireMessage['id'];
  readonly signal: AbortSignal;
}

/** Plays `script` on one connection, until it closes. */
export async function serveScript(script: AgentScript, stdio: Stdio, nextSessionId: () => string): Promise<void> {
  const sessions = new Map<string, ScriptedSession>();
  const handlers = new Map(Object.entries(script.handlers ?? {}) as [string, Handler | undefined][]);

  function sessionFor({ method, params }: Incoming): { sessionId: string; session: ScriptedSession } {
    const fields = isRecord(params) ? params : {};
    const sessionId = method === 'session/new' ? nextSessionId() : String(fields.sessionId ?? '');
    const session = sessions.get(sessionId) ?? new ScriptedSession(script);
    if (sessionId) sessions.set(sessionId, session);
    if (typeof fields.cwd === 'string') session.cwd = fields.cwd;
    if (Array.isArray(fields.mcpServers)) session.mcpServers = fields.mcpServers;
    return { sessionId, session };
  }

  async function answer(incoming: Incoming, usual?: Usual<unknown>): Promise<unknown> {
    const { method, params, requestId: id } = incoming;
    const { sessionId, session } = sessionFor(incoming);
    if (method === 'session/cancel') session.cancel();
    if (!usual && !handlers.has(method) && id !== undefined) throw acp.RequestError.methodNotFound(method);

    const cancel = new AbortController();
    const unsubscribe = onAbort(incoming.signal, () => cancel.abort());
    if (method === 'session/prompt') session.cancels.add(cancel);
    const { cwd, mcpServers } = session;
    const call = createCall(wire, { id, params, sessionId, cwd, mcpServers, signal: cancel.signal });
    try {
      const result = await resultOf(async () => {
        return (await play(handlers.get(method) ?? [], call)) ?? (await usual?.(call, session, script)) ?? {};
      });
      if (method === 'session/new' && isRecord(result)) sessions.set(String(result.sessionId), session);
      return result;
    } catch (error) {
      reportMistake(wire, error);
      throw error;
    } finally {
      unsubscribe();
      session.cancels.delete(cancel);
    }
  }

  const app = acp.agent({ name: 'scripted-agent' });
  for (const [method, usual] of Object.entries(USUAL) as [acp.AgentRequestMethod, Usual<unknown>][]) {
    // A script may answer with anything, whatever the method's type says.
    app.onRequest(method, (incoming: Incoming) => answer(incoming, usual) as Promise<never>);
  }
  app.onRequest('*', (incoming) => answer(incoming));
  app.onNotification('*', async (incoming) => void (await Promise.allSettled([answer(incoming)])));
  const wire: Wire = new Wire(app, stdio);
  await wire.connection.closed;
}

async function playTurn(call: ScriptedCall<acp.PromptRequest>, session: ScriptedSession): Promise<acp.PromptResponse> {
  const { prompt } = call.params;
  const text = prompt.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
  await play(session.nextTurn(), { ...call, prompt, text });
  return { stopReason: call.signal.aborted ? 'cancelled' : 'end_turn' };
}

async function resultOf(work: () => Promise<unknown>): Promise<unknown> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Responded) return error.result;
    throw error;
  }
}
