import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentFrom, writeFiles } from '../session/helpers.js';
import { agentFlags, machine } from './command.js';

test("a recording masks the variables in an MCP server's arguments and URL", async () => {
  const { run, cwd } = machine({ ONE: 'SECRET-0123456789', TWO: 'SECRET-"quoted"-0123' });
  const mcpServers = {
    web: { url: 'http://127.0.0.1:9/?key={env:ONE}' },
    local: { command: 'sh', args: ['--token={env:TWO}'] },
  };
  writeFiles(cwd, { 'mcp.json': JSON.stringify({ mcpServers }) });
  const agent = agentFrom(() => ({
    initialize: { agentCapabilities: { mcpCapabilities: { http: true } } },
    turns: [[{ say: 'Done.' }]],
  }));
  const { status } = await run(['run', ...agentFlags(agent), '--mcp-config', 'mcp.json', '--record', 'wire', 'Go']);
  expect(status).toBe(0);
  expect(readFileSync(join(cwd, 'wire'), 'utf8').match(/(key|token)=[^"]*/g)).toEqual(['key=***', 'token=***']);
});
