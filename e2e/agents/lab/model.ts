import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { type FixtureResponse, LLMock } from '@copilotkit/aimock';
import type { ToolCall } from './steps.js';

export type Reply = { say: string; think?: string } | { stall: true } | { status: number } | { calls: ToolCall[] };
type Replier = (requestBody: string) => Reply;

/** A request for the next step of a turn. Side requests, such as one for a title, are left out. */
export interface ModelRequest {
  model: string;
  /** The JSON that the agent sent, in its vendor's format. */
  body: string;
  /** Its headers, as JSON. */
  headers: string;
}

/** Some agents go by the type, and retry aimock's default, `server_error`, whatever the status. */
const ERROR_TYPES = { 401: 'authentication_error', 429: 'rate_limit_error' };
/**
 * The sentences are numbered because Gemini takes ten repeats of the same 50 characters for a loop. It would drop the
 * stalled stream and end the turn by itself, in a race with the test's cancel.
 */
const LONG_ANSWER = Array.from({ length: 40 }, (_, index) => `This answer goes on and on (${index}).\n\n`).join('');
const usage = { input_tokens: 120, output_tokens: 30, prompt_tokens: 120, completion_tokens: 30, total_tokens: 150 };

/** aimock speaks each vendor's format. The server in front of it picks the reply, and keeps what the agent sent. */
export async function startModel(isSideRequest = (_body: string) => false) {
  const mock = new LLMock({ host: '127.0.0.1', port: 0 });
  const requests: ModelRequest[] = [];
  let replies: Replier[] = [];
  let serial = 0;

  function nextReply({ url = '/', headers }: IncomingMessage, body: string): Reply {
    const request = body.startsWith('{') ? JSON.parse(body) : {};
    if (!offersTools(request) || /count_?tokens/i.test(url) || isSideRequest(body))
      return { say: '{"title":"A title"}' };

    requests.push({ model: request.model ?? /models\/([^:]+)/.exec(url)?.[1], body, headers: JSON.stringify(headers) });
    const reply = replies[0]?.(body) ?? { say: 'The script has ended.' };
    if (!('status' in reply)) replies.shift();
    return reply;
  }

  async function serve(request: IncomingMessage, response: ServerResponse) {
    const { method, url = '/' } = request;
    const body = await text(request);
    const reply = nextReply(request, body);
    const context = `reply${serial++}`;
    mock.addFixture({ match: { context }, response: toFixture(reply, context) });

    const headers = { 'content-type': 'application/json', 'x-aimock-context': context };
    const answer = await fetch(mock.url + url, { method, headers, body: body || undefined });
    const payload = asScriptCalls(splitNamespaces(await answer.text()));
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') ?? 'text/plain' });
    if ('stall' in reply) response.write(firstHalf(payload));
    else response.end(payload);
  }

  await mock.start();
  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  // Codex tries a WebSocket first, and gives up at once only on this status.
  server.on('upgrade', (_request, socket) =>
    socket.on('error', () => socket.destroy()).end('HTTP/1.1 426 Upgrade Required\r\n\r\n'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    script(next: Replier[]) {
      replies = next;
      requests.length = 0;
    },
    async close() {
      server.close().closeAllConnections();
      await mock.stop();
    },
  };
}

function offersTools({ tools = [], input, text }) {
  // Codex offers its tools even when it asks for a title, which it wants in a JSON format.
  if (text?.format) return false;
  // To its newer models it offers them among the input.
  const amongInput = Array.isArray(input) ? input.flatMap((item) => item.tools ?? []) : [];
  return [...tools, ...amongInput].some((tool) => tool.functionDeclarations?.length !== 0);
}

function toFixture(reply: Reply, id: string): FixtureResponse {
  if ('status' in reply) {
    return { status: reply.status, error: { message: `Scripted ${reply.status}`, type: ERROR_TYPES[reply.status] } };
  }
  if ('stall' in reply) return { content: LONG_ANSWER };
  if ('say' in reply) return { content: reply.say, reasoning: reply.think, usage };
  const toolCalls = reply.calls.map(({ name, input }, index) => ({
    id: `call_${id}_${index}`,
    name,
    arguments: JSON.stringify(input),
  }));
  return { toolCalls, usage };
}

/** Codex wants a tool's namespace in a field that aimock cannot write, so its recipe writes `namespace::tool`. */
function splitNamespaces(payload: string) {
  return payload.replace(/"name":"(\w+)::/g, '"namespace":"$1","name":"');
}

/** Codex's `exec` takes bare JavaScript, in a kind of call that aimock cannot write. A step gives it as `script`. */
function asScriptCalls(payload: string) {
  return payload.replace(/^data: (.*"name":"exec".*)$/gm, (_line, json) => {
    const event = JSON.parse(json, (_key, value) =>
      value?.name === 'exec'
        ? { ...value, type: 'custom_tool_call', input: JSON.parse(value.arguments || '{}').script ?? '' }
        : value,
    );
    return `data: ${JSON.stringify(event)}`;
  });
}

function firstHalf(stream: string) {
  const events = stream.split(/(?<=\n\n)/);
  return events.slice(0, events.length / 2).join('');
}
