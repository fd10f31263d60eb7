import type { AcpMcpServer } from '../../provider/index.js';
import type { PermissionPolicy } from '../../session/index.js';

const PROBE_SERVER = 'doctor';
export const PROBE_TOOL = 'acp_host_ping';

/** An MCP server with one harmless tool, which notes what the agent does with it. */
export interface McpProbe extends AsyncDisposable {
  readonly server: AcpMcpServer & { readonly url: string };
  readonly approvesOnlyItself: PermissionPolicy;
  readonly listed: boolean;
  readonly called: boolean;
}

export async function startMcpProbe(): Promise<McpProbe> {
  const { startDelegationMcpBridge } = await import('../../orchestration/mcp/index.js');
  const seen = { listed: false, called: false };
  const { server, release } = await startDelegationMcpBridge({
    name: PROBE_SERVER,
    onToolsListed() {
      seen.listed = true;
    },
    binding: {
      bindingId: 'doctor',
      tools: [
        {
          name: PROBE_TOOL,
          description: 'Checks the connection. It has no effect.',
          inputSchema: { type: 'object', properties: {} },
        },
      ],
      async invoke() {
        seen.called = true;
        return { kind: 'success', value: 'pong' };
      },
      release() {},
    },
  });
  const headers = Object.entries(server.headers).map(([name, value]) => ({ name, value }));
  return Object.assign(seen, {
    server: { type: 'http' as const, name: server.name, url: server.url, headers },
    approvesOnlyItself,
    [Symbol.asyncDispose]: release,
  });
}

/** Some agents name an MCP tool only in the title. A command or an edit that borrows the name is still denied. */
const approvesOnlyItself: PermissionPolicy = ({ subject: { title, toolCall } }) => {
  if (toolCall?.serverName !== undefined)
    return toolCall.serverName === PROBE_SERVER && toolCall.toolName === PROBE_TOOL ? 'allow' : 'deny';
  return toolCall?.toolKind === 'other' && title.includes(PROBE_TOOL) ? 'allow' : 'deny';
};
