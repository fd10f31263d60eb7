import { MCPMock } from '@copilotkit/aimock';
import type { Session } from 'acp-host';
import { afterAll, beforeAll, beforeEach, vi } from 'vitest';
import { type AgentName, type Lab, recipes, type Step, startLab } from '../lab/index.js';
import { begin, canAsk, open, type Prompt } from './harness.js';

export type Shared = ReturnType<typeof shareSession>;

/** One session for a whole `describe`. Its policy approves everything unless a test says otherwise. */
export function shareSession(agent: AgentName) {
  const mcp = new MCPMock();
  const shared = {
    lab: undefined as Lab,
    session: undefined as Session,
    mcpServer: undefined,
    policy: vi.fn(() => 'allow'),
    form: vi.fn(),
    begin: (steps: Step[], prompt?: Prompt) => begin(shared.lab, shared.session, steps, prompt),
    play: (steps: Step[], prompt?: Prompt) => shared.begin(steps, prompt).ended,
  };

  beforeAll(async () => {
    const inputSchema = { type: 'object', properties: { text: { type: 'string' } } };
    mcp.addTool({ name: 'shout', description: 'Shouts', inputSchema });
    mcp.onToolCall('shout', ({ text }) => text.toUpperCase());
    shared.mcpServer = { type: 'http', name: 'lab', url: await mcp.start(), headers: [] };
    shared.lab = await startLab(agent);
    shared.session = await open(shared.lab, {
      host: { form: shared.form },
      ...(canAsk(agent) && { permissions: shared.policy }),
      ...(recipes[agent].mcp && { mcpServers: [shared.mcpServer] }),
    });
  });
  beforeEach(() => {
    shared.policy.mockReset();
    shared.form.mockReset();
  });
  afterAll(async () => {
    await shared.session?.close();
    await shared.lab?.close();
    await mcp.stop();
  });
  return shared;
}
