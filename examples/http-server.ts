// A server that streams one session for each request, and takes approvals over HTTP.
//   npx tsx examples/http-server.ts claude     prints its URL
//   curl -N URL -d 'Fix the failing test'      streams a line of JSON for each event, then the result
//   curl ANSWER_URL -d allow                   answers an `approval` line; any other word denies
// With no agent named, the scripted demo agent stands in.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { openSession, type PermissionDecision, type PermissionPolicy } from 'acp-host';

const demoAgent = { command: process.execPath, args: [fileURLToPath(new URL('demo-agent.js', import.meta.url))] };
// Any web page can post to a local port, so every path is a secret.
const promptPath = `/${randomUUID()}`;
const approvals = new Map<string, (decision: PermissionDecision) => void>();

const server = createServer((request, response) => {
  route(request, response).catch((error: Error) => response.end(line({ type: 'error', message: error.message })));
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
console.log(origin + promptPath);

async function route(request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.url === promptPath) return streamTurn(await text(request), response);
  const answer = approvals.get(request.url ?? '');
  answer?.((await text(request)) === 'allow' ? 'allow' : 'deny');
  response.writeHead(answer ? 204 : 404).end();
}

async function streamTurn(prompt: string, response: ServerResponse): Promise<void> {
  // A client that leaves cancels its turn, and ends its agent.
  const gone = new AbortController();
  response.setHeader('content-type', 'application/x-ndjson').once('close', () => gone.abort());
  const { signal } = gone;

  await using session = await openSession({ agent: process.argv[2] ?? demoAgent, permissions: ask(response), signal });
  const turn = session.prompt(prompt);
  // A slow client holds the agent back.
  for await (const event of turn) if (!response.write(line(event))) await once(response, 'drain', { signal });
  response.end(line({ type: 'result', ...(await turn.result) }));
}

function ask(response: ServerResponse): PermissionPolicy {
  return ({ subject }, { signal }) => {
    const path = `/${randomUUID()}`;
    response.write(line({ type: 'approval', subject, answerUrl: origin + path }));
    return new Promise<PermissionDecision>((resolve) => {
      approvals.set(path, resolve);
      signal.addEventListener('abort', () => resolve('deny'));
    }).finally(() => approvals.delete(path));
  };
}

function line(value: object): string {
  return `${JSON.stringify(value)}\n`;
}
