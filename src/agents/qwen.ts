import { credentialsRefused } from './failures.js';
import { mcpTool, textAt } from './fields.js';
import type { KnownAgent } from './known-agent.js';
import { writeLastingFile } from './lasting-file.js';

/** A name of this length may have been cut short. */
const MAX_TOOL_NAME_LENGTH = 63;
const ASKING_RULES = {
  $version: 4,
  permissions: { ask: ['Bash', 'Edit', 'Write', 'monitor', 'agent', 'enter_worktree', 'mcp__*'] },
};

export const qwen: KnownAgent = {
  name: 'qwen',
  title: 'Qwen Code',
  registryId: 'qwen-code',
  command: 'qwen',
  args: ['--acp'],
  install: 'npm install -g @qwen-code/qwen-code',
  variables: {
    names: ['NO_BROWSER'],
    prefixes: ['QWEN_', 'DASHSCOPE_', 'BAILIAN_', 'OPENAI_', 'ANTHROPIC_', 'GEMINI_'],
  },
  // Otherwise it connects to MCP servers in the background, and the first prompt goes out without their tools.
  defaultEnv: { QWEN_CODE_LEGACY_MCP_BLOCKING: '1' },
  settingsPaths: ['.qwen', '.agents', '.mcp.json', '.env'],
  acceptsHostFs: true,

  dialect: {
    classifyError: ({ data }) => (textAt(data, 'details')?.startsWith('401 ') ? credentialsRefused : undefined),
    identifyMcpTool: ({ _meta }) => splitToolName(textAt(_meta, 'toolName') ?? ''),
  },

  asking: {
    kind: 'asks',
    settings: [{ id: 'mode', value: 'default', safeValues: ['default', 'plan'] }],
    // Rules from all settings files are joined, and `ask` outranks `allow`. It takes rules only from a file.
    env: ({ env, writeFile = writeLastingFile }) => ({
      QWEN_CODE_SYSTEM_DEFAULTS_PATH:
        env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || writeFile('qwen-asking.json', JSON.stringify(ASKING_RULES)),
    }),
  },
};

/**
 * Reads `mcp__server__tool` only where no other server could have produced it. Qwen turns odd characters into
 * underscores, so a server whose name has one is never identified.
 */
function splitToolName(name: string) {
  if (name.length >= MAX_TOOL_NAME_LENGTH) return undefined;
  const [, server, tool] = /^mcp__([A-Za-z0-9-]+)__(?!_|.*__)(.+)$/.exec(name) ?? [];
  return mcpTool(server, tool);
}
