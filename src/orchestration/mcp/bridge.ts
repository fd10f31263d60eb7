import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import * as z from 'zod';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import { retryableCleanup } from '../../support/cleanup.js';
import { settlesWithin } from '../../support/deadline.js';
import { callback, integerLimit, parseOptions } from '../../support/options.js';
import { admitting } from './admission.js';
import { ToolCalls } from './tool-calls.js';
import { createToolHandler } from './tool-handler.js';

const MAX_BODY_BYTES = 2 * 2 ** 20;
const MAX_CONNECTIONS = 128;

export interface DelegationMcpBridgeOptions {
  /** The tools to serve. The bridge never releases it. */
  readonly binding: AgentHostBinding;
  /** The server's name, which most agents put before each tool's. Default `host`. */
  readonly name?: string;
  /** Cancels starting. It has no effect on a bridge that has started. */
  readonly signal?: AbortSignal;
  /** How long one tool call may take. Default 10 minutes. */
  readonly requestTimeoutMs?: number;
  /** How long `release` waits for the calls that it has canceled. Default 2 seconds. */
  readonly shutdownTimeoutMs?: number;
  /** Called when a client lists the tools. An agent may accept a server and never do so. */
  readonly onToolsListed?: () => void;
}

/** An MCP server that is listening. */
export interface DelegationMcpBridge {
  /** What an agent needs to connect. The headers hold a secret. */
  readonly server: { readonly name: string; readonly url: string; readonly headers: Readonly<Record<string, string>> };
  /** Cancels calls in progress and stops listening. Safe to call again, and unbound. */
  readonly release: () => Promise<void>;
}

const optionsSchema = z.strictObject({
  binding: z.object({
    tools: z.array(z.object({ name: z.string(), description: z.string(), inputSchema: z.looseObject({}) })),
    instructions: z
      .object({ placement: z.literal('tool_context', 'MCP can carry only "tool_context"'), text: z.string() })
      .optional(),
    invoke: callback(),
  }),
  name: z
    .string()
    .regex(/^[\w-]{1,64}$/, 'Expected 1 to 64 letters, digits, "_" or "-"')
    .default('host'),
  signal: z.instanceof(AbortSignal).optional(),
  requestTimeoutMs: integerLimit(1, Number.MAX_SAFE_INTEGER, 600_000),
  shutdownTimeoutMs: integerLimit(0, 60_000, 2_000),
  onToolsListed: callback<() => void>().optional(),
});

/** Serves a host binding's tools as an MCP server on a loopback port, to whoever has its token. */
export async function startDelegationMcpBridge(options: DelegationMcpBridgeOptions): Promise<DelegationMcpBridge> {
  const settings = parseOptions(optionsSchema, options, 'MCP bridge options');
  const { name, signal } = settings;
  signal?.throwIfAborted();

  const token = randomBytes(32).toString('base64url');
  const calls = new ToolCalls(options.binding, settings.requestTimeoutMs);
  const tools = createToolHandler(name, options.binding, calls, settings.onToolsListed);
  const listener = createServer(admitting(token, toNodeHandler(tools, { maxRequestBodySize: MAX_BODY_BYTES })));
  listener.maxConnections = MAX_CONNECTIONS;
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  const { port } = listener.address() as AddressInfo;

  const release = retryableCleanup(async () => {
    const closed = new Promise((resolve) => listener.close(resolve));
    // A call that outlasts the wait is the binding's own work, and ends with the binding's release.
    await settlesWithin(calls.close(), settings.shutdownTimeoutMs);
    listener.closeAllConnections();
    await Promise.all([closed, tools.close()]);
  });

  if (signal?.aborted) {
    await release();
    throw signal.reason;
  }
  const headers = { Authorization: `Bearer ${token}` };
  return { server: { name, url: `http://127.0.0.1:${port}/mcp`, headers }, release };
}
