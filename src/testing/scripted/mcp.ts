import { VERSION } from '../../support/version.js';
import type { ScriptedCall, ScriptedMcpCall } from './types.js';

/** Really calls the tool, on the first of the session's HTTP servers that lists it. */
export async function callMcpTool(call: ScriptedCall, request: ScriptedMcpCall): Promise<string> {
  // Most scripts call no tool, and start sooner without this.
  const { Client, StreamableHTTPClientTransport } = await import('@modelcontextprotocol/client');
  for (const server of call.mcpServers) {
    if (!('url' in server) || server.type !== 'http') continue;
    const client = new Client({ name: 'scripted-agent', version: VERSION });
    const headers = server.headers.map(({ name, value }): [string, string] => [name, value]);
    try {
      await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } }));
      if (!(await client.listTools()).tools.some(({ name }) => name === request.name)) continue;
      const { content, isError } = await client.callTool({ name: request.name, arguments: { ...request.input } });
      const output = content.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
      await call.tool({ title: request.name, input: request.input, output, status: isError ? 'failed' : 'completed' });
      return output;
    } finally {
      await client.close();
    }
  }
  throw new Error(`No HTTP server of this session has the tool ${JSON.stringify(request.name)}.`);
}
