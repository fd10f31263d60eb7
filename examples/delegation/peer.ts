// A scripted ACP agent that plays both parts: a parent when it is given tools, and otherwise a child.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { type ScriptedTurn, serveScriptedAgent } from 'acp-host/testing';

const efforts = [
  { value: 'low', name: 'Low' },
  { value: 'standard', name: 'Standard' },
  { value: 'max', name: 'Max' },
];
let effort = 'low';

await serveScriptedAgent({
  initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
  configOptions: [{ id: 'effort', name: 'Effort', type: 'select', currentValue: effort, options: efforts }],
  handlers: {
    'session/set_config_option': ({ params }) => {
      effort = String(params.value);
    },
  },
  turns: [
    (turn) => (turn.mcpServers.length > 0 ? delegate(turn) : review(turn)),
    (turn) => turn.say(`My delegate reports: ${JSON.parse(turn.text).result.text}`),
  ],
});

async function delegate(turn: ScriptedTurn): Promise<void> {
  const [server] = turn.mcpServers;
  if (!server || !('url' in server)) throw new Error('Expected an HTTP server.');
  const headers = Object.fromEntries(server.headers.map(({ name, value }) => [name, value]));
  const client = new Client({ name: 'peer', version: '1.0.0' });
  await client.connect(new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } }));

  async function call(name: string, input: Record<string, unknown>) {
    const [content] = (await client.callTool({ name, arguments: input })).content;
    return JSON.parse(content?.type === 'text' ? content.text : '');
  }

  const { tools } = await client.listTools();
  const { targets } = await call('delegation_targets', {});
  const target = targets.find(({ id }: { id: string }) => turn.text.includes(id)).id;
  const task = { operationId: 'review-1', target, prompt: 'Review the parser.', completionPolicy: 'next_turn' };
  const receipt = await call('delegate_task', task);
  await client.close();
  await turn.say(`I found ${tools.map(({ name }) => name).join(', ')}. My task for ${target} was ${receipt.status}.`);
}

async function review(turn: ScriptedTurn): Promise<void> {
  const effortAtPrompt = effort;
  const decision = await turn.ask({ title: 'Run the tests', kind: 'execute' });
  await turn.say(`Reviewed at ${effortAtPrompt} effort; running the tests was ${decision}.`);
}
