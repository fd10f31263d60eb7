import { RequestError } from '@agentclientprotocol/sdk';
import { ignore } from '../../support/cleanup.js';
import { onAbort, withDeadline } from '../../support/deadline.js';
import { frameOf } from '../peer/stdio.js';
import { callMcpTool } from './mcp.js';
import { play } from './steps.js';
import { askApproval, playTool } from './tools.js';
import type { Actions, ScriptedCall, Withdrawable } from './types.js';
import { handled, type Wire } from './wire.js';

const INTERNAL_ERROR = -32603;
const FLOOD_WRITE_BYTES = 64 * 1024;
const SESSION_METHODS = /^(session\/|fs\/|terminal\/|elicitation\/create$)/;

/** Thrown by `respond` and `stop` to end a script from any depth. It carries the result to send. */
export class Responded {
  constructor(readonly result: unknown) {}
}

export function createCall<Params>(wire: Wire, facts: Omit<ScriptedCall<Params>, keyof Actions>): ScriptedCall<Params> {
  const { client, signal: disconnected } = wire.connection;

  function scoped(method: string, params?: object): object | undefined {
    if (!SESSION_METHODS.test(method) || (params && 'requestId' in params)) return params;
    return facts.sessionId ? { sessionId: facts.sessionId, ...params } : { requestId: facts.id, ...params };
  }

  const call: ScriptedCall<Params> = {
    ...facts,
    say: (text, options) => call.update({ ...textChunk('agent_message_chunk', text), ...options }),
    think: (text) => call.update(textChunk('agent_thought_chunk', text)),
    plan: (entries) =>
      call.update({
        sessionUpdate: 'plan',
        entries: entries.map((entry) => ({
          priority: 'medium',
          status: 'pending',
          ...(typeof entry === 'string' ? { content: entry } : entry),
        })),
      }),
    tool: (tool) => handled(playTool(call, tool.id ?? wire.nextToolId(), tool)),
    ask: (tool, options) => handled(askApproval(call, tool.id ?? wire.nextToolId(), tool, options)),
    mcp: (tool) => handled(callMcpTool(call, tool)),
    form: ({ message, schema }, options) =>
      call.request('elicitation/create', { mode: 'form', message, requestedSchema: schema }, options),
    flood: ({ chunks = Infinity, text = 'All work and no play. ', ignoreCancel = false } = {}) =>
      handled(flood(call, text, chunks, ignoreCancel ? disconnected : facts.signal)),
    hang: (until) => new Promise((resolve) => until === 'forever' || onAbort(facts.signal, () => resolve())),
    wait: (ms) =>
      withDeadline({ signals: [facts.signal], timeout: { ms, error: () => new Error('The wait is over.') } }, () =>
        call.hang('forever'),
      ).catch(ignore),
    crash: ({ exitCode = 1, signal, stderr } = {}) => {
      if (stderr) wire.stderr(stderr);
      void wire.exit(signal ? { signal } : { exitCode });
      return new Promise(ignore);
    },
    fail: ({ code = INTERNAL_ERROR, message = 'The script failed on purpose.', data } = {}) => {
      throw new RequestError(code, message, data);
    },
    stop: (stopReason) => call.respond({ stopReason }),
    respond: (result) => {
      throw new Responded(result);
    },
    update: (update) => call.notify('session/update', { update }),
    request: <Result>(method: string, params?: object, { signal }: Withdrawable = {}) =>
      client.request<Result>(method, scoped(method, params), { cancellationSignal: signal }),
    notify: (method, params) => handled(client.notify(method, scoped(method, params))),
    raw: (data) => wire.raw(data),
    stderr: (text) => wire.stderr(text),
    after: (more) =>
      void wire
        .answered(facts.id)
        .then(() => play(more, call))
        .catch((error: unknown) => reportMistake(wire, error)),
  };
  return call;
}

/** A host sees only "internal error" when a script throws, so the cause goes to stderr, as with a real agent. */
export function reportMistake(wire: Wire, error: unknown): void {
  if (error instanceof RequestError || wire.connection.signal.aborted) return;
  wire.stderr(`The script threw: ${error instanceof Error ? error.stack : String(error)}\n`);
}

function textChunk(sessionUpdate: string, text: string): Record<string, unknown> {
  return { sessionUpdate, content: { type: 'text', text } };
}

async function flood(call: ScriptedCall, text: string, chunks: number, signal: AbortSignal): Promise<number> {
  const params = { sessionId: call.sessionId, update: textChunk('agent_message_chunk', text) };
  const frame = frameOf({ method: 'session/update', params });
  const framesPerWrite = Math.ceil(FLOOD_WRITE_BYTES / frame.length);
  let sent = 0;
  while (sent < chunks && !signal.aborted) {
    const count = Math.min(framesPerWrite, chunks - sent);
    await call.raw(frame.repeat(count));
    sent += count;
  }
  return sent;
}
