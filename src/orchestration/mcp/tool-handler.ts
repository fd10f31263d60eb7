import { randomUUID } from 'node:crypto';
import {
  createMcpHandler,
  isLegacyRequest,
  type McpHttpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
  type Tool,
} from '@modelcontextprotocol/server';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import { ignore } from '../../support/cleanup.js';
import { quote } from '../../support/text.js';
import type { ToolCalls } from './tool-calls.js';

const SESSION_HEADER = 'mcp-session-id';
const PROGRESS_INTERVAL_MS = 15_000;

/**
 * Speaks MCP, current and older, with a fresh server for each request. An older client cancels a call in a second
 * request, by an ID that another client may use too; so each is given a session ID, only to tell them apart.
 */
export function createToolHandler(
  name: string,
  binding: AgentHostBinding,
  calls: ToolCalls,
  onListed: (() => void) | undefined,
): Pick<McpHttpHandler, 'fetch' | 'close'> {
  const tools = listTools(binding);

  const handler = createMcpHandler(({ requestInfo }) => {
    const keyOf = (requestId: unknown) => JSON.stringify([requestInfo?.headers.get(SESSION_HEADER), requestId]);
    const server = new Server(
      { name, version: '1.0.0' },
      { capabilities: { tools: {} }, instructions: binding.instructions?.text },
    );
    server.setRequestHandler('tools/list', () => {
      onListed?.();
      return { tools };
    });
    server.setRequestHandler('tools/call', ({ params }, { mcpReq }) => {
      if (!tools.some((tool) => tool.name === params.name)) {
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool named ${quote(params.name)}.`);
      }
      const request = { toolName: params.name, arguments: params.arguments ?? {}, signal: mcpReq.signal };
      return reportingProgress(mcpReq, calls.call(keyOf(mcpReq.id), request));
    });
    server.setNotificationHandler('notifications/cancelled', ({ params }) => calls.cancel(keyOf(params.requestId)));
    return server;
  });

  return {
    close: () => handler.close(),
    async fetch(request, options) {
      const needsSession = !request.headers.has(SESSION_HEADER) && (await isLegacyRequest(request));
      const response = await handler.fetch(request, options);
      if (needsSession) response.headers.set(SESSION_HEADER, randomUUID());
      return response;
    },
  };
}

/** Claude and OpenCode give up on a call after 60 s without a sign of life. */
function reportingProgress<Result>(request: ServerContext['mcpReq'], call: Promise<Result>): Promise<Result> {
  const progressToken = request._meta?.progressToken;
  if (progressToken === undefined) return call;
  let progress = 0;
  const timer = setInterval(() => {
    request.notify({ method: 'notifications/progress', params: { progressToken, progress: ++progress } }).catch(ignore);
  }, PROGRESS_INTERVAL_MS);
  return call.finally(() => clearInterval(timer));
}

/** A client is free to keep a server's instructions from its model, so the first tool's description repeats them. */
function listTools({ tools, instructions }: AgentHostBinding): Tool[] {
  return tools.map(({ name, description, inputSchema }, index) => ({
    name,
    description: instructions && index === 0 ? `${description}\n\n${instructions.text}` : description,
    inputSchema: { ...inputSchema, type: 'object' },
  }));
}
