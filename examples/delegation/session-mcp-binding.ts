import { startDelegationMcpBridge } from 'acp-host/orchestration/mcp';
import type { AcpSessionMcpBinding } from 'acp-host/provider';

/** Gives each session that has host tools an MCP server of its own, on loopback. */
export const sessionMcpBinding: AcpSessionMcpBinding = {
  transport: 'http',
  async create({ hostBinding, signal }) {
    const { server, release } = await startDelegationMcpBridge({ binding: hostBinding, signal });
    const headers = Object.entries(server.headers).map(([name, value]) => ({ name, value }));
    return { mcpServers: [{ type: 'http', name: server.name, url: server.url, headers }], release };
  },
};
