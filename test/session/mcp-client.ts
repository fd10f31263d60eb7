import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';

/** Connects to the server that the host has offered to the agent, as the agent would. */
export async function connect(sent) {
  const [{ url, headers }] = sent.find(({ method }) => method === 'session/new').params.mcpServers;
  const client = new Client({ name: 'test', version: '1' });
  const requestInit = { headers: headers.map(({ name, value }) => [name, value]) };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  onTestFinished(() => client.close());
  return {
    client,
    url,
    call: async (name, input = {}) => (await client.callTool({ name, arguments: input })).content[0].text,
  };
}
