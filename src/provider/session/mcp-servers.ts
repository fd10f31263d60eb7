import { isAbsolute } from 'node:path';
import * as z from 'zod';
import type { AgentHostBinding } from '../../runtime/host-binding.js';
import { describeIssues } from '../../support/options.js';
import type { Negotiated } from '../connection/negotiation.js';
import { AcpProviderSessionError } from '../errors.js';
import type { AcpLease, AcpSessionContext, Awaitable } from '../facilities/contracts.js';

const MAX_SERVERS = 32;
const MAX_BYTES = 512 * 2 ** 10;

const name = z.string().min(1);
const header = z.strictObject({
  name: z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'Expected an HTTP header name'),
  value: z.string().regex(/^[\t\P{Cc}]*$/u, 'A header cannot hold a line break or control character'),
});

const serverSchema = z.lazy(() =>
  z.discriminatedUnion('type', [
    z.strictObject({
      type: z.enum(['http', 'sse']),
      name,
      url: z.url({ protocol: /^https?$/ }),
      headers: z.array(header).default([]),
    }),
    z.strictObject({
      type: z.undefined().optional(),
      name,
      command: z.string().refine(isAbsolute, 'Expected an absolute path'),
      args: z.array(z.string()).default([]),
      env: z.array(z.strictObject({ name, value: z.string() })).default([]),
    }),
  ]),
);

export const mcpServersSchema = z
  .array(serverSchema)
  .max(MAX_SERVERS, `At most ${MAX_SERVERS} MCP servers are allowed`)
  .refine(
    (servers) => new Set(servers.map((server) => server.name)).size === servers.length,
    'Two MCP servers have one name',
  )
  .refine(
    (servers) => Buffer.byteLength(JSON.stringify(servers)) <= MAX_BYTES,
    'The MCP servers take more than 512 KiB',
  );

/** An MCP server for the agent to use: a URL, or a command that the agent starts. */
export type AcpMcpServer = z.input<typeof serverSchema>;
export type McpServers = z.output<typeof mcpServersSchema>;

/** The session whose host binding is to be served. */
export interface AcpSessionMcpBindingContext extends AcpSessionContext {
  readonly operation: 'create' | 'resume';
  /** Serve its tools and instructions. The runtime releases it. */
  readonly hostBinding: AgentHostBinding;
}

export interface AcpSessionMcpLease extends AcpLease {
  readonly mcpServers: readonly AcpMcpServer[];
}

/** Serves a session's host binding to the agent. `create` runs for each opening that has one. */
export interface AcpSessionMcpBinding {
  readonly transport: 'http' | 'sse';
  /** If it rejects, it must leave nothing running. */
  create(context: AcpSessionMcpBindingContext): Awaitable<AcpSessionMcpLease>;
}

export function assertNegotiated(servers: McpServers, negotiated: Negotiated): void {
  const refused = servers.find(({ type }) => type && !negotiated.mcp[type]);
  if (!refused) return;
  const message = `The agent cannot reach MCP servers over ${refused.type}, as "${refused.name}" needs. Give it as a command instead.`;
  throw new AcpProviderSessionError('acp_mcp_transport_unsupported', message);
}

export function mergeServers(
  fixed: McpServers,
  lease: AcpSessionMcpLease,
  transport: AcpSessionMcpBinding['transport'],
): McpServers {
  const lent = Array.isArray(lease.mcpServers) ? lease.mcpServers : [];
  const merged = mcpServersSchema.safeParse([...fixed, ...lent]);
  if (merged.success && lent.length > 0 && lent.every(({ type }) => type === transport)) return merged.data;
  const problem = merged.success
    ? `it needs one or more, all of type "${transport}"`
    : describeIssues(merged.error.issues);
  throw new AcpProviderSessionError(
    'acp_mcp_servers_invalid',
    `The servers from sessionMcpBinding are invalid: ${problem}.`,
  );
}
